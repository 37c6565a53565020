-- Writes or deletes registry entries, unless the stored ones have a higher rank.
-- KEYS: the entries, their ranks, their order of change. ARGV: a horizon, then for each entry its
-- key, its rank, and the entry or '' to delete it. A rank is 40 digits, followed by 40 more if
-- there is an erasure.
-- Changes are numbered by Redis's clock, so that the numbers go on growing after a failover has
-- lost some.
if ARGV[1] ~= '0' and tonumber(ARGV[1]) > tonumber(redis.call('HGET', KEYS[2], 'horizon') or 0) then
  redis.call('HSET', KEYS[2], 'horizon', ARGV[1])
end
local time = redis.call('TIME')
local last_change = redis.call('ZRANGE', KEYS[3], -1, -1, 'WITHSCORES')[2] or 0
local change = math.max(time[1] * 1000000 + time[2], last_change)
for i = 2, #ARGV, 3 do
  local key = ARGV[i]
  local rank = ARGV[i + 1]:sub(1, 40)
  local entry = ARGV[i + 2]
  local held = (redis.call('HGET', KEYS[2], key) or ''):sub(1, 40)
  if entry == '' and held <= rank then
    redis.call('HDEL', KEYS[1], key)
    redis.call('HDEL', KEYS[2], key)
    redis.call('ZREM', KEYS[3], key)
  elseif held < rank then
    change = change + 1
    redis.call('HSET', KEYS[1], key, entry)
    redis.call('HSET', KEYS[2], key, ARGV[i + 1])
    redis.call('ZADD', KEYS[3], string.format('%.0f', change), key)
  end
end
