-- Rules, and the algorithms that they name.
local NEVER = MOST
local LEAKY_BUCKET, FIXED_WINDOW, SLIDING_LOG, SLIDING_WINDOW, CONCURRENCY = 2, 3, 4, 5, 6

local function foreign(name)
    error('FOREIGN ' .. name, 0)
end

-- An algorithm is a table of functions of a key, whose state is `expires`, `first` and `second`,
-- all 0 if it has spent nothing: wait(key, cost), charge(key, cost), spent(key) and
-- refund(key, receipt, amount), as in algorithm.h. Redis runs the whole script for each call, so an
-- algorithm is built only when a rule needs it.
local builders, algorithms, rules = {}, {}, {}

-- Takes a whole rule, or only the terms that an entry was written in.
local function read_rule(bytes)
    local kind, count, period = unpack('<BI4I7', bytes)
    local calendar = kind >= 16
    kind = kind % 16
    if not builders[kind] then
        return nil
    end
    algorithms[kind] = algorithms[kind] or builders[kind](kind)
    local rule = {
        kind = kind, algorithm = algorithms[kind], terms = bytes:sub(1, 12),
        count = count, period = period, calendar = calendar,
    }
    if #bytes > 12 then
        rule.capacity, rule.edge, rule.next_edge = unpack('<I7I7I7', bytes, 13)
    end
    rules[bytes] = rule
    return rule
end
