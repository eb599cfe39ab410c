-- Where state is kept. A Redis key with an expiry costs over 100 bytes, so the keys of a limit share
-- hashes, called pages. A page expires after its last entry has, and while it is in use it is swept
-- of refilled entries now and then.

-- Drops refilled entries. Returns when to sweep again, which is later for a larger page, so that
-- sweeping takes a bounded share of Redis's time.
local function sweep(page)
    local fields, kept = call('HGETALL', page), 0
    for i = 1, #fields, 2 do
        if #fields[i + 1] == ENTRY_SIZE then
            if select(2, unpack(ENTRY, fields[i + 1])) <= now then
                call('HDEL', page, fields[i])
            else
                kept = kept + 1
            end
        end
    end
    return now + SWEEP_AFTER + kept * SECOND / 5
end

local function stored_rule(key, terms)
    return rules[terms] or read_rule(terms) or foreign(key.page)
end

-- These have no `second`, and their `first` takes its bytes too.
local function has_wide_first(rule)
    return rule.kind == FIXED_WINDOW or rule.kind == SLIDING_LOG
end

local function write_entry(key, rule)
    local first, second = key.first, key.second
    if has_wide_first(rule) then
        first, second = first % WRAP, (first - first % WRAP) / WRAP
    end
    local life = ((key.expires - now) / LIFE_UNIT) ^ 0.5 + 1
    call('HSET', key.page, key.field, pack(ENTRY, rule.terms, key.expires, first, second, life))
end

-- The key goes on as if no time had passed since it was written: nothing is refilled, and nobody waits
-- for the clock to catch up. A fixed window stays on an edge, or a short one would follow it.
local function follow_clock_back(key, rule, step)
    if rule.kind == FIXED_WINDOW then
        step = step - step % rule.period
    end
    key.expires = key.expires - step
    write_entry(key, rule)
    if rule.kind == SLIDING_LOG then
        rule.algorithm.move_back(key, step)
    end
end

-- Fills in the key's state. Returns the rule that it is in, or nil if it has spent nothing.
local function load(key)
    local page = key.page
    local found = call('HMGET', page, HEADER_FIELD, key.field)
    local header, entry = found[1], found[2]
    key.expires, key.first, key.second, key.page_expiry, key.sweep_at = 0, 0, 0, 0, 0
    if header and #header ~= HEADER_SIZE or entry and #entry ~= ENTRY_SIZE then
        foreign(page)
    end
    if header then
        local expiry, sweep_at, written = unpack(HEADER, header)
        key.page_expiry, key.sweep_at = expiry, written > now + SECOND and now or sweep_at
    end
    if not entry then
        return nil
    end
    local terms, expires, first, second, life = unpack(ENTRY, entry)
    if expires <= now then
        return nil
    end
    local rule = terms == key.rule.terms and key.rule or stored_rule(key, terms)
    if has_wide_first(rule) then
        first, second = first + second * WRAP, 0
    end
    key.expires, key.first, key.second = expires, first, second
    local step = expires - now - LIFE_UNIT * life * life
    if step > 0 then
        follow_clock_back(key, rule, step)
    end
    return rule
end

local function save(key)
    local page, expires, rule = key.page, key.expires, key.rule
    if expires <= now then
        call('HDEL', page, key.field)
    else
        write_entry(key, rule)
        local sweep_at = key.sweep_at
        if expires > key.page_expiry or sweep_at <= now then
            if sweep_at <= now then
                sweep_at = sweep_at == 0 and now + SWEEP_AFTER or sweep(page)
            end
            local expiry = max(expires + SPARE_LIFE, key.page_expiry, page_expiries[page] or 0)
            write_header(page, expiry, sweep_at)
        end
    end
    if rule.kind == SLIDING_LOG then
        rule.algorithm.write(key)
    end
    key.unsaved = false
end

-- Restates what was spent under another rule, as state_convert does.
local function convert(key, old, rule)
    key.rule, key.unsaved = old, true
    if old.kind == SLIDING_LOG then
        old.algorithm.forget(key)
    end
    if old.kind <= LEAKY_BUCKET and rule.kind <= LEAKY_BUCKET then
        old.algorithm.convert(key, rule)
    elseif old.kind == SLIDING_LOG and rule.kind == SLIDING_LOG then
        key.rule, key.expires = rule, key.expires > 0 and key.expires + rule.period - old.period or 0
    else
        local spent = old.algorithm.spent(key)
        key.rule, key.expires, key.first, key.second, key.log = rule, 0, 0, 0, nil
        if spent > 0 then
            rule.algorithm.charge(key, spent)
        end
    end
    if key.expires <= now then
        key.expires, key.first, key.second, key.log = 0, 0, 0, nil
    end
end

-- Reads the key as its rule sees it.
local function open(key)
    local rule = key.rule
    local kind = rule.kind
    key.unsaved, key.log = false, nil
    if rule.capacity == 0 or kind == CONCURRENCY then
        key.expires, key.first, key.second = 0, 0, 0
        return rule.capacity > 0 and rule.algorithm.count(key)
    end
    local stored = load(key)
    if stored and stored ~= rule then
        convert(key, stored, rule)
    end
    if kind == SLIDING_LOG and key.expires > 0 and not (key.log and key.log.fresh) then
        rule.algorithm.forget(key)
        key.unsaved = key.unsaved or not key.log or key.log.forgotten > 0
    end
end

local function spend(key, cost)
    local rule = key.rule
    rule.algorithm.charge(key, cost)
    if rule.kind == CONCURRENCY then
        rule.algorithm.hold(key)
    else
        save(key)
    end
end
