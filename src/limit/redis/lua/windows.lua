-- Redis knows no time zones, so a calendar's rule brings the edges that are near.
local function window_end(rule)
    if rule.calendar then
        return now < rule.edge and rule.edge or now < rule.next_edge and rule.next_edge
            or now + rule.period
    end
    return now - now % rule.period + rule.period
end

-- `first` is what this window has spent.
builders[FIXED_WINDOW] = function()
    local window = {}

    function window.wait(key, cost)
        local room = key.rule.capacity - cost
        return room < 0 and NEVER or key.first <= room and 0 or key.expires - now
    end

    function window.charge(key, cost)
        if key.first == 0 then
            key.expires = window_end(key.rule)
        end
        key.first = min(key.first + cost, MOST)
    end

    function window.spent(key)
        return key.first
    end

    function window.refund(key, receipt, amount)
        if key.expires == receipt.expires then
            key.first = max(key.first - amount, 0)
            key.expires = key.first == 0 and 0 or key.expires
        end
    end

    return window
end

-- `first` and `second` are what two adjacent windows have spent. The second ends one period before
-- the state expires.
builders[SLIDING_WINDOW] = function()
    local window = {}

    -- The previous window, the current one, and what is left of that.
    local function windows(key)
        local left, period = max(key.expires - now, 0), key.rule.period
        if left <= period then
            return key.second, 0, left
        end
        return key.first, key.second, min(left - period, period)
    end

    function window.wait(key, cost)
        local room, period = key.rule.capacity - cost, key.rule.period
        local previous, current, left = windows(key)
        if room < 0 then
            return NEVER
        elseif current > room then
            return key.expires - now - multiply_divide(room, period, current)
        elseif previous <= room - current then
            return 0
        end
        return max(left - multiply_divide(room - current, period, previous), 0)
    end

    function window.charge(key, cost)
        local previous, current = windows(key)
        if current == 0 then
            key.expires = (previous > 0 and key.expires or window_end(key.rule)) + key.rule.period
        end
        key.first, key.second = previous, min(current + cost, 2 ^ 32 - 1)
    end

    function window.spent(key)
        local previous, current, left = windows(key)
        local faded, rest = multiply_divide(previous, left, key.rule.period)
        return current + faded + (rest > 0 and 1 or 0)
    end

    function window.refund(key, receipt, amount)
        local period = key.rule.period
        if key.expires == receipt.expires then
            key.second = max(key.second - amount, 0)
        elseif key.expires == receipt.expires + period then
            key.first = max(key.first - amount, 0)
        end
        if key.second == 0 then
            key.expires = key.first == 0 and 0 or key.expires - period
            key.first, key.second = 0, key.first
        end
    end

    return window
end
