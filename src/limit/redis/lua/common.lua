-- The files of this folder, joined in the order that script.c gives, are one script. It mirrors
-- the algorithms of src/limit; wire.h describes what it is sent and what it answers.
local call, pack, unpack = redis.call, struct.pack, struct.unpack
local min, max = math.min, math.max

local SECOND = 1e6
local MOST = 2 ^ 53 - 1 -- counts saturate here, where doubles are still exact
local NEVER = MOST
local TOKEN_BUCKET, LEAKY_BUCKET, FIXED_WINDOW, SLIDING_LOG, SLIDING_WINDOW, CONCURRENCY =
    1, 2, 3, 4, 5, 6

local clock = call('TIME')
local now = clock[1] * SECOND + clock[2]

-- The quotient and the remainder of a * b / c, exact although the product may not fit a double.
local function multiply_divide(a, b, c)
    local product = a * b
    if product <= MOST then
        local rest = product % c
        return (product - rest) / c, rest
    end
    local b_rest = b % c
    local b_whole = (b - b_rest) / c
    local whole, rest, digit = 0, 0, 2 ^ 52
    while digit >= 1 do
        if rest >= c - rest then
            whole, rest = 2 * whole + 1, rest - (c - rest)
        else
            whole, rest = 2 * whole, 2 * rest
        end
        if a >= digit then
            a, whole = a - digit, whole + b_whole
            if rest >= c - b_rest then
                whole, rest = whole + 1, rest - (c - b_rest)
            else
                rest = rest + b_rest
            end
        end
        digit = digit / 2
    end
    return min(whole, MOST), rest
end

local function expire_at(name, time)
    call('PEXPIRE', name, math.ceil((time - now) / 1000) + 1)
end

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
