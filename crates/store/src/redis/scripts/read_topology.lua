-- Drops the members that have expired. Returns the version, the members and the placement, or nil
-- if the caller knows that version.
-- ARGV: the version that the caller knows.
for _, id in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now_ms)) do
  remove_member(id)
end
local version = redis.call('HGET', KEYS[3], 'topology')
if version == ARGV[1] then
  return false
end
return { version or '0', redis.call('HVALS', KEYS[1]), redis.call('GET', KEYS[4]) or '' }
