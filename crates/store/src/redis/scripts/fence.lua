-- Writes or deletes a bucket's copies of entries' ranks, unless the stored ones are higher.
-- KEYS: the bucket's ranks. ARGV: 'raise' or 'drop', then each entry's key and rank, as in
-- merge.lua.
for i = 2, #ARGV, 2 do
  local key = ARGV[i]
  local rank = ARGV[i + 1]:sub(1, 40)
  local held = (redis.call('HGET', KEYS[1], key) or ''):sub(1, 40)
  if ARGV[1] == 'drop' and held <= rank then
    redis.call('HDEL', KEYS[1], key)
  elseif held < rank then
    redis.call('HSET', KEYS[1], key, ARGV[i + 1])
  end
end
