"""Lua for the changes that must happen whole or not at all. KEYS are those of `store._keys`."""

_PRELUDE = """
local job, errors, active, events = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local id = ARGV[1]
local now = redis.call('TIME')[1]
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
"""

# ARGV: id, words, the cap on queued words, seconds to live. Returns 1 if there was room.
ADMIT = (
    _PRELUDE
    + """
local queued = tonumber(ARGV[2])
for _, words in ipairs(redis.call('HVALS', active)) do queued = queued + words end
if redis.call('HEXISTS', active, id) == 1 then return 1 end
if queued > tonumber(ARGV[3]) then
  redis.call('DEL', job)
  return 0
end
redis.call('HSET', active, id, ARGV[2])
redis.call('HSET', job, 'touched', now)
redis.call('EXPIRE', job, ARGV[4])
redis.call('HINCRBY', events, 'job_accepted', 1)
return 1
"""
)

# ARGV: id, index, worker, lease seconds. Returns the attempt's number, or 0 if there is no work.
# A lease keeps a task that is delivered twice from being counted as a second attempt.
CLAIM = (
    _PRELUDE
    + """
if not is_pending(ARGV[2]) then return 0 end
local lease, holder = 'lease:' .. ARGV[2], 'holder:' .. ARGV[2]
local is_mine = redis.call('HGET', job, holder) == ARGV[3]
if not is_mine and tonumber(redis.call('HGET', job, lease) or 0) > tonumber(now) then return 0 end
redis.call('HSET', job, lease, now + ARGV[4], holder, ARGV[3], 'touched', now, 'started', 1)
return redis.call('HINCRBY', job, 'attempts:' .. ARGV[2], is_mine and 0 or 1)
"""
)

# ARGV: id, index. Gives a document back without counting the attempt.
RELEASE = (
    _PRELUDE
    + """
local index = ARGV[2]
if is_pending(index) and redis.call('HDEL', job, 'lease:' .. index, 'holder:' .. index) > 0 then
  redis.call('HINCRBY', job, 'attempts:' .. index, -1)
end
"""
)

# ARGV: id, index, 'done' or 'failed', the output or the cause. Only the first outcome counts.
FINISH = (
    _PRELUDE
    + """
local index, outcome = ARGV[2], ARGV[3]
if not is_pending(index) then return 0 end
if outcome == 'done' then
  redis.call('HSET', job, 'output:' .. index, ARGV[4])
  redis.call('HDEL', job, 'input:' .. index)
else
  redis.call('HSET', errors, index, ARGV[4])
  redis.call('EXPIRE', errors, redis.call('TTL', job))
end
redis.call('HDEL', job, 'lease:' .. index, 'holder:' .. index, 'attempts:' .. index)
redis.call('HINCRBY', job, outcome, 1)
redis.call('HINCRBY', events, 'document_' .. outcome, 1)
redis.call('HINCRBY', active, id, 0 - redis.call('HGET', job, 'words:' .. index))
redis.call('HSET', job, 'touched', now)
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
-- A full Redis lets a script write if its first write takes no memory.
if redis.call('HDEL', active, id) == 1 then
  redis.call('HSET', job, 'cancelled', 1)
  end_job('job_cancelled')
else
  redis.call('DEL', job, errors)
end
return 1
"""
)

# ARGV: id, seconds. Returns 1, to one caller only, if the job has been idle that long.
TAKE_STALLED = (
    _PRELUDE
    + """
local touched = redis.call('HGET', job, 'touched')
if not touched then
  redis.call('HDEL', active, id)
  return 0
end
if now - touched < tonumber(ARGV[2]) then return 0 end
redis.call('HSET', job, 'touched', now)
return 1
"""
)
