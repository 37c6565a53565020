-- KEYS: a record's and a session's for each character. ARGV: the session's life in ms, then for each character its
-- rank, its record, and its epoch or '' at logout. Ranks are digits of one length, so they compare as text.
for i = 1, #KEYS / 2 do
  local record_key, session_key = KEYS[2 * i - 1], KEYS[2 * i]
  local rank, record, epoch = ARGV[3 * i - 1], ARGV[3 * i], ARGV[3 * i + 1]
  local held = redis.call('HGET', record_key, 'rank')
  if not held or held <= rank then
    redis.call('HSET', record_key, 'rank', rank, 'record', record)
    if epoch == '' then
      redis.call('DEL', session_key)
    else
      redis.call('SET', session_key, epoch, 'PX', ARGV[1])
    end
  end
end
