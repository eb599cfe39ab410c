-- concurrency. A key's slots are a sorted set of their ids, each scored by when it lapses.
builders[CONCURRENCY] = function()
    local LIFETIME = 30 * SECOND
    local slots = {}

    function slots.count(key)
        key.first = call('ZCOUNT', key.page, now + 1, '+inf')
        key.expires = key.first > 0 and now + SECOND or 0
    end

    function slots.wait(key, cost)
        local room = key.rule.capacity - cost
        return room < 0 and NEVER or key.first <= room and 0 or SECOND
    end

    function slots.charge(key)
        key.expires, key.first = now + SECOND, key.first + 1
    end

    function slots.spent(key)
        return key.first
    end

    function slots.hold(key)
        call('ZADD', key.page, now + LIFETIME, key.field)
        call('ZREMRANGEBYSCORE', key.page, '-inf', now)
        expire_at(key.page, now + LIFETIME)
    end

    return slots
end
