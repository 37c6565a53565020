-- Adds each record that exists to the indexes.
for_each_record(function(keys, world, character)
  if redis.call('HGET', keys.record, 'rank') then
    local version = redis.call('HGET', keys.record, 'world-version')
    index(keys, world, character, version or world_rank(world):sub(1, 20))
  end
end)
