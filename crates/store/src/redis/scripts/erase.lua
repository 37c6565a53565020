-- Deletes records.
-- Each record comes with a field's name and a range. It is deleted if that field starts with a
-- number in the range.
for_each_record(function(keys, world, character, field, first, before)
  local number = (redis.call('HGET', keys.record, field) or first):sub(1, 20)
  if first <= number and number < before then
    redis.call('DEL', keys.record, keys.session)
    redis.call('HDEL', keys.worlds, world)
    redis.call('ZREM', keys.characters, character)
  end
  local rank = redis.call('HGET', keys.record, 'rank')
  if not rank or not is_bot(rank) then
    redis.call('ZREM', bots_key, world .. ':' .. character)
  end
end)
