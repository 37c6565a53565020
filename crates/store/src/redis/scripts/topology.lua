-- Comes before each script about the topology.
-- KEYS: the members, their deadlines, the hash whose field 'topology' is their version, and for
-- some scripts a world's placement.
-- Deadlines are on Redis's own clock, so that services need not agree on the time.
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + time[2] / 1000

-- Versions follow the clock, so that one which a failover has lost is not used again.
local function raise_version()
  local held = redis.call('HGET', KEYS[3], 'topology') or 0
  local version = string.format('%.0f', math.max(time[1] * 1000000 + time[2], held + 1))
  redis.call('HSET', KEYS[3], 'topology', version)
  return version
end

local function remove_member(id)
  redis.call('ZREM', KEYS[2], id)
  if redis.call('HDEL', KEYS[1], id) == 1 then
    raise_version()
  end
end

