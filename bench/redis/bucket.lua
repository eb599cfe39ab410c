-- A token bucket as it is usually written for Redis. ARGV: tokens a second, burst, cost.
local rate, burst, cost = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
local state = redis.call('HMGET', KEYS[1], 'n', 't')
local tokens = state[1] and math.min(burst, state[1] + math.max(0, now - state[2]) * rate / 1000) or burst
if tokens < cost then
    return { 0, math.floor(tokens) }
end
redis.call('HSET', KEYS[1], 'n', tokens - cost, 't', now)
redis.call('PEXPIRE', KEYS[1], math.ceil(burst / rate * 1000))
return { 1, math.floor(tokens - cost) }
