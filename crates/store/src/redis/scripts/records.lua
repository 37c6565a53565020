-- Comes before each script about records. KEYS: a bucket's fences, its bots' saves, then four for
-- each record. ARGV: the first login that is not a bot's, one value of the script's own, then five
-- for each record: its world, its character, and three of the script's own. Ranks, logins and
-- versions are digits of one length, so they compare as text.
local ranks_key = KEYS[1]
local bots_key = KEYS[2]
local first_real_login = ARGV[1]
local time = redis.call('TIME')
local now_us = string.format('%020.0f', time[1] * 1000000 + time[2])

local function for_each_record(visit)
  for n = 1, (#KEYS - 2) / 4 do
    local keys = {
      record = KEYS[4 * n - 1],
      session = KEYS[4 * n],
      worlds = KEYS[4 * n + 1],
      characters = KEYS[4 * n + 2],
    }
    visit(keys, unpack(ARGV, 5 * n - 2, 5 * n + 2))
  end
end

local function is_bot(rank)
  return rank:sub(1, 20) < first_real_login
end

-- The rank of a world's entry, which starts with its version.
local function world_rank(world)
  return world ~= '0' and redis.call('HGET', ranks_key, '1:' .. world .. ':0') or now_us
end

-- Lists a record by its character and by its world. World 0 needs neither: it is always tried, and
-- never deleted.
local function index(keys, world, character, version)
  if world ~= '0' then
    redis.call('HSET', keys.record, 'world-version', version)
    redis.call('HSET', keys.worlds, world, world)
    redis.call('ZADD', keys.characters, version, character)
  end
end
