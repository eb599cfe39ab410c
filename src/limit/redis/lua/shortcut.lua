-- Most operations are a lone token_bucket check that passes. This loop does those at half the cost
-- of the general way, and if they are all there is, nothing after it is even defined. It stops,
-- having changed nothing, at any other.
local request = ARGV[1]
local deadline, position = unpack('<I7', request)
local late = deadline > 0 and now > deadline
local next_name = 1
local answers, answered = { pack('<I7', now) }, 1
local plans = {} -- by all of an item but its field; false where there is no shortcut

local function plan_for(question)
    local action, more, kind, count, period, capacity, _, _, cost = unpack('<BBBI4I7I7I7I7I7', question)
    local plan = not late and action == TAKE and more == 0 and kind == TOKEN_BUCKET
        and cost > 0 and cost <= capacity
    if plan then
        local rule = { count = count, period = period }
        local room, room_early = debt_of(rule, capacity - cost)
        local step, step_early = debt_of(rule, cost)
        plan = { question:sub(3, 14), count, room, room_early, step, step_early, cost % WRAP }
    end
    plans[question] = plan
    return plan
end

local function take_shortcuts()
    local TAKEN = '\3' -- the answer is this and then the entry
    local try, names, size = redis.pcall, KEYS, #request
    local last_question, terms, count, room, room_early, step, step_early, cost
    while position <= size do
        local field, question, after = unpack('c8c49', request, position)
        if question ~= last_question then
            local plan = plans[question] or plans[question] == nil and plan_for(question)
            if not plan then
                return
            end
            last_question, terms, count, room, room_early, step, step_early, cost =
                question, plan[1], plan[2], plan[3], plan[4], plan[5], plan[6], plan[7]
        end
        local page = names[next_name]
        local found = try('HMGET', page, HEADER_FIELD, field)
        local header, entry = found[1], found[2]
        local expiry, sweep_at, written = 0, now + SWEEP_AFTER, 0
        if header == nil or header and #header ~= HEADER_SIZE or entry and #entry ~= ENTRY_SIZE then
            return
        elseif header then
            expiry, sweep_at, written = unpack(HEADER, header)
        end
        if sweep_at <= now or written > now + SECOND then
            return
        end
        local expires, early, total = now + step, step_early, new_total
        if entry then
            local old_terms, old_expires, old_early, old_total, life = unpack(ENTRY, entry)
            local owed = old_expires - now
            if owed > 0 then
                if old_terms ~= terms or owed > room or owed == room and old_early < room_early
                    or owed > LIFE_UNIT * life * life then
                    return
                end
                expires, early, total = expires + owed, early + old_early, old_total
                if early >= count then
                    expires, early = expires - 1, early - count
                end
            end
        end
        entry = pack(ENTRY, terms, expires, early, (total + cost) % WRAP, ((expires - now) / LIFE_UNIT) ^ 0.5 + 1)
        local added = try('HSET', page, field, entry)
        if added ~= 0 and added ~= 1 then
            return
        elseif expires > expiry then
            write_header(page, expires + SPARE_LIFE, sweep_at)
        end
        answers[answered + 1], answers[answered + 2] = TAKEN, entry
        answered, position, next_name = answered + 2, after, next_name + 1
    end
end

take_shortcuts()
if position > #request then
    return table.concat(answers)
end
