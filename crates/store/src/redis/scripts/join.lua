-- Lists a member.
-- KEYS: the members, their deadlines. ARGV: an id, its member, its life in ms.
-- Deadlines are on Redis's own clock, so that services need not agree on the time.
local time = redis.call('TIME')
-- Members whose deadlines have been lost would never expire. Those that live are back at their next
-- refresh.
if not redis.call('ZRANGE', KEYS[2], 0, 0)[1] then
  redis.call('DEL', KEYS[1])
end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('ZADD', KEYS[2], time[1] * 1000 + time[2] / 1000 + ARGV[3], ARGV[1])
