-- Compares and sets groups of keys, each by itself. No two share a key. It knows nothing of rules.
--
-- ARGV[1] is packed, since Redis pays for each argument. It has TERMS, and then in turn: the header
-- that each key must have, a byte for each that is 1 if it may also be missing, a WRITE for each,
-- and a GROUP for each group.
-- Reply: the time in microseconds and, if that is in bounds, 1. Then for each group that conflicts,
-- a list of its index from 0, and of each key's value and time to live.
--
-- A group with a ticket has lost before. If it loses again it claims its keys, and for a moment
-- only a ticket that is as old or older may write them. So the oldest always gets through.

-- The earliest and the latest time to run at, and how long a claim lasts, all in ms.
local TERMS = '<dds'
-- A key's new value, or none. Then its time to live, which is none if its length and expiry stay,
-- and 0 to delete it.
local WRITE = '<I4c0s'
-- The number of its keys, and its ticket or 0.
local GROUP = '<I4d'

local CLAIM = '\255claim'
local CLAIM_BYTES = #CLAIM + 16
-- Lua's stack holds only some thousands of arguments.
local KEYS_AT_ONCE = 1000

local call, sub, take, keys, packed = redis.call, string.sub, struct.unpack, KEYS, ARGV[1]
local earliest, latest, claim_ms, headers_at = take(TERMS, packed)
local flags_at = headers_at + 9 * #keys
local at = flags_at + #keys

local time = call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = now_us / 1000
if now < earliest or now > latest then
  return { now_us }
end

local function header_of(index)
  return sub(packed, headers_at + 9 * index - 9, headers_at + 9 * index - 1)
end

local function may_be_missing(index)
  return string.byte(packed, flags_at + index - 1) == 1
end

-- By the key's index. A missing key is false, and one of another type is empty.
local values = {}
local all_match = true
for first = 1, #keys, KEYS_AT_ONCE do
  local last = math.min(first + KEYS_AT_ONCE - 1, #keys)
  local found, missing = call('MGET', unpack(keys, first, last)), {}
  for index = first, last do
    local value = found[index - first + 1]
    values[index] = value
    if not value then
      missing[#missing + 1] = keys[index]
      found[index - first + 1] = may_be_missing(index) and header_of(index)
    end
  end
  -- MGET takes a key of another type for missing.
  if #missing > 0 and call('EXISTS', unpack(missing)) > 0 then
    all_match = false
    for index = first, last do
      values[index] = values[index] or call('EXISTS', keys[index]) == 1 and ''
    end
  end
  -- This cuts out every header in one call, and fails at a value that has none.
  local _, headers = pcall(struct.pack, string.rep('c9', #found), unpack(found))
  all_match = all_match and headers == sub(packed, headers_at + 9 * first - 9, headers_at + 9 * last - 1)
end

-- Then every group holds and no key is claimed, so groups need not be told apart.
if all_match then
  for index = 1, #keys do
    local value, ttl
    value, ttl, at = take(WRITE, packed, at)
    if ttl == '0' then
      call('DEL', keys[index])
    elseif ttl ~= '' then
      call('SET', keys[index], value, 'PX', ttl)
    elseif value ~= '' then
      call('SETRANGE', keys[index], '0', value)
    end
  end
  return { now_us, 1 }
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

local new_values, ttls = {}, {}
for index = 1, #keys do
  new_values[index], ttls[index], at = take(WRITE, packed, at)
end

local reply, group, last = { now_us, 1 }, 0, 0
while at <= #packed do
  local before, count, ticket = last
  count, ticket, at = take(GROUP, packed, at)
  last = before + count

  local holds, writes = true, false
  for index = before + 1, last do
    local value, header, is_written = values[index], header_of(index), new_values[index] ~= ''
    writes = writes or is_written
    if not value then
      holds = holds and may_be_missing(index)
    elseif sub(value, 1, 9) ~= header then
      value = strip_claim(index)
      local matches = value and sub(value, 1, 9) == header or not value and may_be_missing(index)
      holds = holds and matches and not (is_written and must_yield(index, ticket))
    end
  end

  if holds then
    for index = before + 1, last do
      if ttls[index] == '0' then
        call('DEL', keys[index])
      elseif ttls[index] ~= '' then
        call('SET', keys[index], new_values[index], 'PX', ttls[index])
      elseif new_values[index] ~= '' then
        -- Not in place, since a claim may stand before the value.
        call('SET', keys[index], new_values[index], 'KEEPTTL')
      elseif ticket > 0 and claims[index] == ticket then
        lift_claim(index)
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
