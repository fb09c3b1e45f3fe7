-- Compares and sets groups of keys, each by itself. No two share a key. It knows nothing of rules.
--
-- ARGV[1] has TERMS, and then a RECORD for each key. Two more arguments follow for each key: its
-- new value, or none, and its time to live. That is none if its length and expiry stay, and 0 to
-- delete it.
-- Reply: the time in microseconds and, if that is in bounds, 1. Then for each group that conflicts,
-- a list of the index of its first key, and of each key's value and time to live.
--
-- A group that has lost before says when it first did. If it loses again it claims its keys, and for a
-- moment only a group that first lost then or earlier may write them. So the oldest always gets through.

-- The earliest and the latest time to run at, and how long a claim lasts, all in ms.
local TERMS = '<dds'
-- The header that the key must have, 1 if it may also be missing, the indices of the first and the
-- last key of its group, and when that group first lost, or 0.
local RECORD, RECORD_BYTES, HEADER_BYTES = '<c9BI4I4d', 26, 9

local CLAIM = '\255claim'
local CLAIM_BYTES = #CLAIM + 16
-- Lua's stack holds only some thousands of arguments.
local KEYS_AT_ONCE = 1000

local call, sub, take, keys, argv = redis.call, string.sub, struct.unpack, KEYS, ARGV
local count, packed = #keys, argv[1]
local earliest, latest, claim_ms, records_at = take(TERMS, packed)

local time = call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = now_us / 1000
if now < earliest or now > latest then
  return { now_us }
end
local reply = { now_us, 1 }

-- By the key's index. A missing key is false, and one of another type is empty.
local values = call('MGET', unpack(keys, 1, count < KEYS_AT_ONCE and count or KEYS_AT_ONCE))
for index = KEYS_AT_ONCE + 1, count do
  values[index] = call('MGET', keys[index])[1]
end

-- The indices of the keys that are not plainly as expected, and the names of those that are missing.
local suspects, missing
for index = 1, count do
  local value, at, is_expected = values[index], records_at + RECORD_BYTES * (index - 1)
  if value then
    is_expected = sub(value, 1, HEADER_BYTES) == sub(packed, at, at + HEADER_BYTES - 1)
  else
    is_expected = string.byte(packed, at + HEADER_BYTES) == 1
    missing = missing or {}
    missing[#missing + 1] = keys[index]
  end
  if not is_expected then
    suspects = suspects or {}
    suspects[#suspects + 1] = index
  end
end

-- MGET takes a key of another type for missing.
if missing and (#missing > KEYS_AT_ONCE or call('EXISTS', unpack(missing)) > 0) then
  suspects = {}
  for index = 1, count do
    values[index] = values[index] or call('EXISTS', keys[index]) == 1 and ''
    suspects[index] = index
  end
end

-- By the key's index, whether its group conflicts.
local has_lost

-- Only the groups of those keys are looked at, so a conflict costs the others nothing.
if suspects then
  has_lost = {}
  -- By the key's index, when its claimant first lost, or 0 if the claim has run out.
  local claims = {}

  local function record_of(index)
    return take(RECORD, packed, records_at + RECORD_BYTES * (index - 1))
  end

  -- Parts a value from any claim that stands before it.
  local function strip_claim(index)
    local value = values[index]
    if value and #value >= CLAIM_BYTES and sub(value, 1, #CLAIM) == CLAIM then
      local lost_at, ends = take('>dd', value, #CLAIM + 1)
      claims[index] = ends > now and lost_at or 0
      values[index] = #value > CLAIM_BYTES and sub(value, CLAIM_BYTES + 1)
    end
    return values[index]
  end

  local function must_yield(index, lost_at)
    local claim = claims[index]
    return claim and claim > 0 and (lost_at == 0 or lost_at > claim)
  end

  local function put_claim(index, lost_at)
    local claim = CLAIM .. struct.pack('>dd', lost_at, now + claim_ms)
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

  local function judge_group(first, last, lost_at)
    local holds, writes = true, false
    for index = first, last do
      local header, may_be_missing = record_of(index)
      local value, is_written = strip_claim(index), argv[2 * index] ~= ''
      local matches = value and sub(value, 1, HEADER_BYTES) == header or not value and may_be_missing == 1
      holds = holds and matches and not (is_written and must_yield(index, lost_at))
      writes = writes or is_written
    end

    if holds then
      for index = first, last do
        if claims[index] and (argv[2 * index] ~= '' or lost_at > 0 and claims[index] == lost_at) then
          lift_claim(index)
        end
      end
      return
    end
    local conflict = { first }
    for index = first, last do
      local value = values[index]
      has_lost[index] = true
      conflict[#conflict + 1] = value
      conflict[#conflict + 1] = value and call('PTTL', keys[index]) or 0
      if writes and lost_at > 0 and value ~= '' and not must_yield(index, lost_at) then
        put_claim(index, lost_at)
      end
    end
    reply[#reply + 1] = conflict
  end

  local judged = 0
  for _, index in ipairs(suspects) do
    if index > judged then
      local _, _, first, last, lost_at = record_of(index)
      judge_group(first, last, lost_at)
      judged = last
    end
  end
end

for index = 1, count do
  local value, ttl = argv[2 * index], argv[2 * index + 1]
  if value ~= '' and not (has_lost and has_lost[index]) then
    if ttl == '' then
      call('SETRANGE', keys[index], '0', value)
    elseif ttl == '0' then
      call('DEL', keys[index])
    else
      call('SET', keys[index], value, 'PX', ttl)
    end
  end
end
return reply
