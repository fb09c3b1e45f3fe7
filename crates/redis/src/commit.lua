-- Compares and sets independent groups of keys. It knows nothing of rules.
--
-- ARGV: the earliest and the latest time to run at, and how long a claim lasts, all in ms.
--   Then for each group: the number of its keys, and its ticket or 0.
--   Then for each of those keys: the header that it must have (a byte longer if it may also be
--   missing), and its new value and time to live, or two empty strings.
-- Reply: the time in microseconds and, if that is in bounds, for each group either 1 or, where
--   it conflicts, each key's value and time to live.
--
-- A group with a ticket has lost before. If it loses again it claims its keys, and for a moment
-- only a ticket that is as old or older may write them. So the oldest always gets through.
local call, pcall, sub, tonumber = redis.call, redis.pcall, string.sub, tonumber
local CLAIM = '\255claim'
local CLAIM_BYTES = #CLAIM + 16

local time = call('TIME')
local reply = { time[1] * 1000000 + time[2] }
local now = reply[1] / 1000
if now < tonumber(ARGV[1]) or now > tonumber(ARGV[2]) then
  return reply
end

-- By the key's place in its group. `claims` holds 0 for a claim that has run out.
local values, claims = {}, {}

local function read(place, key)
  local value, claim = pcall('GET', key), false
  if type(value) == 'table' then
    if not string.find(value.err, 'WRONGTYPE', 1, true) then
      error(value)
    end
    value = ''
  elseif value and #value >= CLAIM_BYTES and sub(value, 1, #CLAIM) == CLAIM then
    local ticket, ends = struct.unpack('>dd', value, #CLAIM + 1)
    claim = ends > now and ticket or 0
    value = #value > CLAIM_BYTES and sub(value, CLAIM_BYTES + 1)
  end
  values[place], claims[place] = value, claim
  return value, claim
end

local function yields_to(claim, ticket)
  return claim and claim > 0 and (ticket == 0 or ticket > claim)
end

local function put_claim(key, value, ticket)
  local claim = CLAIM .. struct.pack('>dd', ticket, now + ARGV[3])
  if value then
    call('SET', key, claim .. value, 'KEEPTTL')
  else
    call('SET', key, claim, 'PX', ARGV[3])
  end
end

local keys_before, arg = 0, 4
while ARGV[arg] do
  local count, ticket = tonumber(ARGV[arg]), tonumber(ARGV[arg + 1])
  local holds, writes = true, false
  for place = 1, count do
    local at = arg + 3 * place - 1
    local value, claim = read(place, KEYS[keys_before + place])
    local expected = ARGV[at]
    if value then
      holds = holds and sub(value, 1, 9) == sub(expected, 1, 9)
    else
      holds = holds and #expected > 9
    end
    if ARGV[at + 1] ~= '' then
      writes = true
      holds = holds and not yields_to(claim, ticket)
    end
  end

  local outcome = holds and 1 or {}
  for place = 1, count do
    local at = arg + 3 * place - 1
    local key, value, claim = KEYS[keys_before + place], values[place], claims[place]
    if not holds then
      outcome[2 * place - 1], outcome[2 * place] = value, value and call('PTTL', key) or 0
      if writes and ticket > 0 and value ~= '' and not yields_to(claim, ticket) then
        put_claim(key, value, ticket)
      end
    elseif ARGV[at + 1] ~= '' then
      call('SET', key, ARGV[at + 1], 'PX', ARGV[at + 2])
    elseif claim == ticket and ticket > 0 then
      -- The claimant has nothing to write after all.
      if value then call('SET', key, value, 'KEEPTTL') else call('DEL', key) end
    end
  end
  reply[#reply + 1] = outcome
  keys_before, arg = keys_before + count, arg + 2 + 3 * count
end
return reply
