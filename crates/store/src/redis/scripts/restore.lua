-- Writes records that another store held.
-- Each record comes with its rank, its bytes, and its world's version or '' if it had none.
for_each_record(function(keys, world, character, rank, record, version)
  local held = redis.call('HGET', keys.record, 'rank')
  if held and held > rank then
    return
  end
  redis.call('HSET', keys.record, 'rank', rank, 'record', record)
  index(keys, world, character, version ~= '' and version or world_rank(world):sub(1, 20))
  if is_bot(rank) then
    redis.call('ZADD', bots_key, now_us, world .. ':' .. character)
  end
end)
