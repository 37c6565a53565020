-- Lists a member.
-- ARGV: an id, the fields that give its load, its other fields, its life in ms. Two encoded
-- messages in a row decode as one.
-- Members whose deadlines have been lost would never expire. Those that live are back at their next
-- refresh.
if not redis.call('ZRANGE', KEYS[2], 0, 0)[1] then
  redis.call('DEL', KEYS[1])
end
local held = redis.call('HGET', KEYS[1], ARGV[1])
if not held or held:sub(-#ARGV[3]) ~= ARGV[3] then
  raise_version()
end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2] .. ARGV[3])
redis.call('ZADD', KEYS[2], now_ms + ARGV[4], ARGV[1])
