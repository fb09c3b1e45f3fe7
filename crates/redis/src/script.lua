-- Compares and sets groups of keys, each by itself. No two share a key. It knows nothing of rules.
--
-- ARGV[1] is packed, since Redis pays for each argument. It begins with TERMS, and then each group
-- has a GROUP, and an ENTRY for each of its keys.
-- Reply: the time in microseconds and, if that is in bounds, 1. Then for each group that conflicts,
-- a list of its index from 0, and of each key's value and time to live.
--
-- A group with a ticket has lost before. If it loses again it claims its keys, and for a moment
-- only a ticket that is as old or older may write them. So the oldest always gets through.

-- The earliest and the latest time to run at, and how long a claim lasts, all in ms.
local TERMS = '<dds'
-- The number of its keys, and its ticket or 0.
local GROUP = '<I4d'
-- The header that the key must have, 1 if it may also be missing, and its new value and time to
-- live, which may both be empty.
local ENTRY = '<c9BI4c0s'

local CLAIM = '\255claim'
local CLAIM_BYTES = #CLAIM + 16
-- Lua's stack holds only some thousands of arguments.
local KEYS_IN_A_READ = 1000

local call, sub, take, keys, packed = redis.call, string.sub, struct.unpack, KEYS, ARGV[1]
local earliest, latest, claim_ms, at = take(TERMS, packed)

local time = call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = now_us / 1000
if now < earliest or now > latest then
  return { now_us }
end

-- By the key's index. A missing key is false, and one of another type is empty.
local values = {}
for first = 1, #keys, KEYS_IN_A_READ do
  local last = math.min(first + KEYS_IN_A_READ - 1, #keys)
  local found, missing = call('MGET', unpack(keys, first, last)), {}
  for index = first, last do
    values[index] = found[index - first + 1]
    if not values[index] then
      missing[#missing + 1] = keys[index]
    end
  end
  -- MGET takes a key of another type for missing.
  if #missing > 0 and call('EXISTS', unpack(missing)) > 0 then
    for index = first, last do
      values[index] = values[index] or call('EXISTS', keys[index]) == 1 and ''
    end
  end
end

-- By the key's index, the ticket of a claim on it, or 0 if that has run out.
local claims = {}

-- Parts a value from any claim that stands before it.
local function strip_claim(index)
  local value = values[index]
  if #value >= CLAIM_BYTES and sub(value, 1, #CLAIM) == CLAIM then
    local ticket, ends = take('>dd', value, #CLAIM + 1)
    claims[index] = ends > now and ticket or 0
    values[index] = #value > CLAIM_BYTES and sub(value, CLAIM_BYTES + 1)
  end
  return values[index]
end

local function must_yield(index, ticket)
  local claim = claims[index]
  return claim and claim > 0 and (ticket == 0 or ticket > claim)
end

local function put_claim(index, ticket)
  local claim = CLAIM .. struct.pack('>dd', ticket, now + claim_ms)
  if values[index] then
    call('SET', keys[index], claim .. values[index], 'KEEPTTL')
  else
    call('SET', keys[index], claim, 'PX', claim_ms)
  end
end

local function lift_claim(index)
  if values[index] then
    call('SET', keys[index], values[index], 'KEEPTTL')
  else
    call('DEL', keys[index])
  end
end

local reply, group, last = { now_us, 1 }, 0, 0
-- By the key's place in its group.
local new_values, ttls = {}, {}
while at <= #packed do
  local before, count, ticket = last
  count, ticket, at = take(GROUP, packed, at)
  last = before + count

  local holds, writes = true, false
  for place = 1, count do
    local index, header, may_be_missing = before + place
    header, may_be_missing, new_values[place], ttls[place], at = take(ENTRY, packed, at)
    local value, is_written = values[index], ttls[place] ~= ''
    writes = writes or is_written
    if not value then
      holds = holds and may_be_missing == 1
    elseif sub(value, 1, 9) ~= header then
      value = strip_claim(index)
      local matches = value and sub(value, 1, 9) == header or not value and may_be_missing == 1
      holds = holds and matches and not (is_written and must_yield(index, ticket))
    end
  end

  if holds then
    for place = 1, count do
      if ttls[place] ~= '' then
        call('SET', keys[before + place], new_values[place], 'PX', ttls[place])
      elseif ticket > 0 and claims[before + place] == ticket then
        lift_claim(before + place)
      end
    end
  else
    local conflict = { group }
    for index = before + 1, last do
      local value = values[index]
      conflict[#conflict + 1] = value
      conflict[#conflict + 1] = value and call('PTTL', keys[index]) or 0
      if writes and ticket > 0 and value ~= '' and not must_yield(index, ticket) then
        put_claim(index, ticket)
      end
    end
    reply[#reply + 1] = conflict
  end
  group = group + 1
end
return reply
