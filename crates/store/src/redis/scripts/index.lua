-- Adds each record that exists to the indexes.
for_each_record(function(keys, world, character)
  if redis.call('HGET', keys.record, 'rank') then
    index(keys, world, character, redis.call('HGET', keys.record, 'world-version') or world_rank(world):sub(1, 20))
  end
end)
