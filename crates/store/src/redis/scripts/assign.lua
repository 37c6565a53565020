-- Replaces a world's placement.
-- ARGV: the placement.
if redis.call('GET', KEYS[4]) ~= ARGV[1] then
  redis.call('SET', KEYS[4], ARGV[1])
  raise_version()
end
