-- Saves each record, unless it has been erased or a later one is stored.
-- ARGV[2] is the session's life in ms. Each record comes with its rank, its bytes, and its epoch or
-- '' at logout.
local function is_erased(entry_rank, number)
  return entry_rank and #entry_rank > 40
    and entry_rank:sub(41, 60) <= number and number < entry_rank:sub(61, 80)
end

for_each_record(function(keys, world, character, rank, record, epoch)
  local of_world = world_rank(world)
  local version = of_world:sub(1, 20)
  if is_erased(of_world, version)
    or is_erased(redis.call('HGET', ranks_key, '3:0:' .. character), rank:sub(1, 20)) then
    return
  end
  local held = redis.call('HGET', keys.record, 'rank')
  if held and held > rank then
    return
  end
  redis.call('HSET', keys.record, 'rank', rank, 'record', record)
  index(keys, world, character, version)
  if is_bot(rank) then
    redis.call('ZADD', bots_key, now_us, world .. ':' .. character)
  end
  if epoch == '' then
    redis.call('DEL', keys.session)
  else
    redis.call('SET', keys.session, epoch, 'PX', ARGV[2])
  end
end)
