-- Takes or renews a lease, and returns 1 if the director holds it.
-- KEYS: the lease. ARGV: a director's id, the lease's life in ms.
local leader = redis.call('GET', KEYS[1])
if leader and leader ~= ARGV[1] then
  return 0
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
