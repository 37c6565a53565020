-- KEYS: the facts, their ranks, their order of change. ARGV: for each fact its key, its rank, and the fact or '' to
-- delete it. Changes are numbered by Redis's clock, so that the numbers go on growing after a failover has lost some.
local time = redis.call('TIME')
local change = math.max(time[1] * 1000000 + time[2], redis.call('ZRANGE', KEYS[3], -1, -1, 'WITHSCORES')[2] or 0)
for i = 1, #ARGV, 3 do
  local key, rank, fact = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local held = redis.call('HGET', KEYS[2], key) or ''
  if fact == '' and held <= rank then
    redis.call('HDEL', KEYS[1], key)
    redis.call('HDEL', KEYS[2], key)
    redis.call('ZREM', KEYS[3], key)
  elseif held < rank then
    change = change + 1
    redis.call('HSET', KEYS[1], key, fact)
    redis.call('HSET', KEYS[2], key, rank)
    redis.call('ZADD', KEYS[3], string.format('%.0f', change), key)
  end
end
