-- Drops the members that have expired, and returns the others.
-- KEYS: the members, their deadlines.
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + time[2] / 1000
for _, id in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now_ms)) do
  redis.call('HDEL', KEYS[1], id)
  redis.call('ZREM', KEYS[2], id)
end
return redis.call('HVALS', KEYS[1])
