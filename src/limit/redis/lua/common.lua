-- The files of this folder, joined in the order that script.c gives, are one script. It mirrors
-- the algorithms of src/limit; wire.h describes what it is sent and what it answers.
local call, pack, unpack = redis.call, struct.pack, struct.unpack
local min, max = math.min, math.max

local SECOND = 1e6
local MOST = 2 ^ 53 - 1 -- counts saturate here, where doubles are still exact
local WRAP = 2 ^ 32
local TOKEN_BUCKET, TAKE = 1, 1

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

-- A bucket's debt is a pair: a time, less `early` count-ths of a microsecond.
local function debt_of(rule, tokens)
    local time, rest = multiply_divide(tokens, rule.period, rule.count)
    if rest == 0 then
        return time, 0
    end
    return time + 1, rule.count - rest
end

-- A bucket's new total starts from the time multiplied by 2654435761, here in two halves, so that
-- no receipt from before it last filled up mistakes the total for its own.
local new_total = (now % WRAP * 40503 % 65536 * 65536 + now % WRAP * 31153) % WRAP

local function expire_at(name, time)
    call('PEXPIRE', name, math.ceil((time - now) / 1000) + 1)
end

-- The layout of a page; see pages.lua.
local ENTRY, ENTRY_SIZE = '<c12I7I4I4I3', 30 -- terms, expires, first, second, life
-- An entry's life is how long it had left when it was written, so one with more left has seen the clock
-- set back. Three bytes span every period as a square root, rounded up: LIFE_UNIT * life ^ 2 microseconds.
local LIFE_UNIT = 32
local HEADER_FIELD, HEADER, HEADER_SIZE = '-', '<I7I7I7', 21 -- expiry, next sweep, time of writing
local SPARE_LIFE = 5 * SECOND -- so that few charges have to move a page's expiry
local SWEEP_AFTER = 30 * SECOND
local page_expiries = {} -- those that this call has moved

local function write_header(page, expiry, sweep_at)
    page_expiries[page] = expiry
    call('HSET', page, HEADER_FIELD, pack(HEADER, expiry, sweep_at, now))
    expire_at(page, expiry)
end
