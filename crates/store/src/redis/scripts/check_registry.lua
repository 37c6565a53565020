-- Comes before each script whose KEYS are the entries, their ranks and their order of change. If
-- one of the three has been lost, it discards the last two, and the next reader rebuilds them. If
-- the field 'store' is not set, they are being rebuilt already.
local function discard_indexes()
  redis.call('DEL', KEYS[2], KEYS[3])
end
if redis.call('HGET', KEYS[2], 'store') then
  local last = redis.call('ZRANGE', KEYS[3], -1, -1)[1]
  local has_lost_entries = last and not redis.call('HGET', KEYS[1], last)
  local has_lost_changes = not last and #redis.call('HVALS', KEYS[1]) > 0
  if has_lost_entries or has_lost_changes then
    discard_indexes()
  end
end
