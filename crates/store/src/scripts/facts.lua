-- KEYS: the facts, their ranks, their order of change. ARGV: a bookmark's store and change, and the size of a page.
-- Returns the next bookmark and the page. A store is named by the time at which it was first read.
local time = redis.call('TIME')
redis.call('HSETNX', KEYS[2], 'store', string.format('%.0f', time[1] * 1000000 + time[2]))
local store = redis.call('HGET', KEYS[2], 'store')
local change, page = store == ARGV[1] and ARGV[2] or '0', {}
local changed = redis.call('ZRANGEBYSCORE', KEYS[3], '(' .. change, '+inf', 'WITHSCORES', 'LIMIT', 0, ARGV[3])
for i = 1, #changed, 2 do
  page[#page + 1] = redis.call('HGET', KEYS[1], changed[i])
  change = string.format('%.0f', changed[i + 1])
end
return { store, change, page }
