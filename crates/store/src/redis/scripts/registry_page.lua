-- Reads the registry's changes after a bookmark.
-- KEYS: the entries, their ranks, their order of change. ARGV: a bookmark's store and change, the
-- size of a page, and 1 if the caller has just rebuilt the last two keys. Returns the next bookmark
-- and the page, or nil if they need rebuilding. The field 'store' holds the time at which the
-- registry was first read.
if ARGV[4] == '1' then
  local time = redis.call('TIME')
  redis.call('HSETNX', KEYS[2], 'store', string.format('%.0f', time[1] * 1000000 + time[2]))
end
local store = redis.call('HGET', KEYS[2], 'store')
if not store then
  return false
end
local change = store == ARGV[1] and ARGV[2] or '0'
local page = {}
local changed = redis.call(
  'ZRANGEBYSCORE', KEYS[3], '(' .. change, '+inf', 'WITHSCORES', 'LIMIT', 0, ARGV[3]
)
for i = 1, #changed, 2 do
  local entry = redis.call('HGET', KEYS[1], changed[i])
  if not entry then
    discard_indexes()
    return false
  end
  page[#page + 1] = entry
  change = string.format('%.0f', changed[i + 1])
end
return { store, change, page }
