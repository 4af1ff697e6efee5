"""Lua for the changes that must happen whole or not at all. KEYS are those of `store._keys`.

A full Redis lets a script write if its first write takes no memory, so those that free a job or
end a document begin with a deletion.
"""

GROUP = "workers"

_PRELUDE = f"""
local job, errors, active, events, tasks = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local id, group = ARGV[1], '{GROUP}'
local function end_job(event)
  local expiry = redis.call('HGET', job, 'expiry')
  redis.call('HDEL', active, id)
  redis.call('EXPIRE', job, expiry)
  redis.call('EXPIRE', errors, expiry)
  redis.call('HINCRBY', events, event, 1)
end
local function is_pending(index)
  return redis.call('HEXISTS', active, id) == 1
    and redis.call('HEXISTS', job, 'input:' .. index) == 1
    and redis.call('HEXISTS', errors, index) == 0
end
local function queue(index)
  return redis.call('XADD', tasks, '*', 'job', id, 'index', index)
end
local function queue_pending()
  local last = '+'
  redis.pcall('XGROUP', 'CREATE', tasks, group, '0', 'MKSTREAM')
  for index = 0, redis.call('HGET', job, 'total') - 1 do
    if is_pending(index) then last = queue(index) end
  end
  redis.call('HSET', job, 'streamed', 1, 'last_task', last)
end
local function drop(task)
  redis.call('XACK', tasks, group, task)
  return redis.call('XDEL', tasks, task)
end
"""

# ARGV: id, words, the cap on queued words, seconds to live. Returns 1 if there was room.
ADMIT = (
    _PRELUDE
    + """
local queued = tonumber(ARGV[2])
for _, words in ipairs(redis.call('HVALS', active)) do queued = queued + words end
if redis.call('HEXISTS', job, 'streamed') == 1 then return 1 end
if queued > tonumber(ARGV[3]) then
  redis.call('DEL', job)
  return 0
end
redis.call('HSET', active, id, ARGV[2])
redis.call('HSET', job, 'touched', redis.call('TIME')[1])
redis.call('EXPIRE', job, ARGV[4])
redis.call('HINCRBY', events, 'job_accepted', 1)
queue_pending()
return 1
"""
)

# ARGV: id. For a job whose tasks an earlier release queued elsewhere, or that has expired, or
# whose tasks are lost: the stream is in order, and has nothing left up to the job's last.
TAKE_UP = (
    _PRELUDE
    + """
if redis.call('EXISTS', job) == 0 then
  redis.call('HDEL', active, id)
elseif redis.call('HEXISTS', job, 'streamed') == 0 then
  queue_pending()
elseif redis.call('HEXISTS', active, id) == 1 then
  local last = redis.call('HGET', job, 'last_task') or '+'
  if #redis.call('XRANGE', tasks, '-', last, 'COUNT', 1) == 0 then queue_pending() end
end
"""
)

# ARGV: id, the old digest, the new model and its digest. What is done is done again, from its
# result, so that one model makes the whole file.
MOVE = (
    _PRELUDE
    + """
if redis.call('HEXISTS', active, id) == 0 or redis.call('HGET', job, 'digest') ~= ARGV[2] then
  return 0
end
local words = 0
for index = 0, redis.call('HGET', job, 'total') - 1 do
  local kept = redis.call('HMGET', job, 'original:' .. index, 'output:' .. index, 'format')
  if kept[2] then
    redis.call('HDEL', job, 'output:' .. index, 'original:' .. index)
    redis.call('HSET', job, 'input:' .. index, kept[1] or kept[2])
    if not kept[1] then redis.call('HSET', job, 'format:' .. index, kept[3]) end
  end
  words = words + redis.call('HGET', job, 'words:' .. index)
end
redis.call('DEL', errors)
redis.call('HSET', job, 'model', ARGV[3], 'digest', ARGV[4], 'done', 0, 'failed', 0)
redis.call('HSET', active, id, words)
queue_pending()
return 1
"""
)

# ARGV: id, task, index, digest. Returns 1 if the document is still to do; else drops its task.
START = (
    _PRELUDE
    + """
if is_pending(ARGV[3]) and redis.call('HGET', job, 'digest') == ARGV[4] then
  redis.pcall('HSET', job, 'started', 1)
  return 1
end
drop(ARGV[2])
return 0
"""
)

# ARGV: id, task, index. A new task in place of this one, so that the attempt does not count.
HAND_BACK = (
    _PRELUDE
    + """
if drop(ARGV[2]) == 1 then
  local last = queue(ARGV[3])
  if redis.call('HEXISTS', job, 'last_task') == 1 then
    redis.call('HSET', job, 'last_task', last)
  end
end
"""
)

# ARGV: id, task or '', index, digest, 'done' or 'failed', the output or the cause.
# Only the first outcome counts, and only from the job's model.
FINISH = (
    _PRELUDE
    + """
local index, outcome = ARGV[3], ARGV[5]
if ARGV[2] ~= '' then drop(ARGV[2]) end
if not is_pending(index) or redis.call('HGET', job, 'digest') ~= ARGV[4] then return 0 end
if outcome == 'done' then
  local input = redis.call('HMGET', job, 'input:' .. index, 'keeps_originals')
  redis.call('HDEL', job, 'input:' .. index)
  redis.call('HSET', job, 'output:' .. index, ARGV[6])
  if input[2] == '1' then redis.call('HSET', job, 'original:' .. index, input[1]) end
else
  redis.call('HSET', errors, index, ARGV[6])
  local seconds = redis.call('TTL', job)
  if seconds > 0 then redis.call('EXPIRE', errors, seconds) end
end
redis.call('HINCRBY', job, outcome, 1)
redis.call('HINCRBY', events, 'document_' .. outcome, 1)
redis.call('HINCRBY', active, id, 0 - redis.call('HGET', job, 'words:' .. index))
local counts = redis.call('HMGET', job, 'done', 'failed', 'total')
if counts[1] + counts[2] == tonumber(counts[3]) then
  end_job(counts[2] == '0' and 'job_done' or 'job_failed')
end
return 1
"""
)

# ARGV: id. Returns 0 if there is no such job.
CANCEL_OR_ERASE = (
    _PRELUDE
    + """
if redis.call('EXISTS', job) == 0 then return 0 end
if redis.call('HDEL', active, id) == 1 then
  redis.call('HSET', job, 'cancelled', 1)
  end_job('job_cancelled')
else
  redis.call('DEL', job, errors)
end
return 1
"""
)
