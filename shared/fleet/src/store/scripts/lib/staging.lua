-- Handles the copies of runs that Redis holds when a database is the record.
--
-- A staged run has a `record_id`, which is its key in the database. Once committed, it waits in
-- the sorted set `unrecorded`, scored by the time from which a dispatcher may take it.

-- A dispatcher may have read a run from the record just before it finished. For this long, such a
-- dispatcher cannot stage it again.
local RETIRED_MS = 60000
-- A saved assignment's text outlasts its last staged run, because the next will want it too.
local SAVED_ASSIGNMENT_S = 300

-- Names a key that remembers something about a run for a while. It can outlast the run's erasure,
-- so it must not show the request id, which a caller chose.
local function mark_key(kind, record_id, request_id)
  return key(kind, record_id, redis.sha1hex(request_id))
end

-- A hash that staged runs share, such as their assignment, counts them.
local function hold_staged(name)
  redis.call("HINCRBY", name, "staged", 1)
  redis.call("PERSIST", name)
end

-- The hash is removed `seconds` after its last staged run has released it, unless a record from
-- before the database holds it too.
local function release_staged(name, seconds)
  if redis.call("HINCRBY", name, "staged", -1) <= 0 and tonumber(redis.call("HGET", name, "holders") or 0) <= 0 then
    redis.call("EXPIRE", name, seconds)
  end
end

-- Returns the named fields of a staged run, or nil if another run, or none, has its request id.
local function staged_run(request_id, record_id, ...)
  local run = read_fields(key("run", request_id), "request_id", "record_id", "state", ...)
  return run and run.record_id == record_id and run or nil
end

-- Returns the id of a committed run's entry in the results stream, or nil. A worker of format 1
-- does not note that id, but writes the entry just after the trail's last one.
local function result_id_of(run)
  if run.result_id or run.regrade or run.state ~= "finished" then
    return run.result_id
  end
  local last = redis.call("XREVRANGE", key("trail", run.request_id), "+", "-", "COUNT", 1)[1]
  for _, entry in ipairs(last and redis.call("XRANGE", key("results"), last[1]:match("%d+"), "+", "COUNT", 32) or {}) do
    if unflatten(entry[2]).request_id == run.request_id then
      return entry[1]
    end
  end
end

-- The run leaves the order of turns at once if it is still stored, and otherwise when its turn comes.
local function remove_from_lanes(run)
  leave_order(run.request_id)
  redis.call("ZREM", key("unfinished"), run.request_id)
  redis.call("ZREM", key("waiting", run.lane), run.request_id)
  redis.call("ZREM", key("pending", run.lane), run.request_id)
end

-- Removes a staged run, but not its streams.
local function unstage(request_id)
  local run_key = key("run", request_id)
  local run = read_fields(run_key, "request_id", "lane", "submission", "assignment", "config_version")
  remove_from_lanes(run)
  redis.call("DEL", run_key)
  redis.call("ZREM", key("unrecorded"), request_id)
  release_staged(key("submission", run.submission), 0)
  if run.assignment then
    release_staged(key("assignment", run.assignment), run.config_version and SAVED_ASSIGNMENT_S or 0)
  end
end

local function remove_streams(request_id, result_id)
  redis.call("DEL", key("trail", request_id))
  if result_id then
    redis.call("XDEL", key("results"), result_id)
  end
end

-- A later run may have been given the request id of one that was erased, and keeps its trail.
local function remove_recorded_trail(request_id)
  if redis.call("EXISTS", key("run", request_id)) == 0 then
    redis.call("DEL", key("trail", request_id))
  end
end

-- Keeps a recorded run's streams for as long as the window has room. Older runs make way, a few
-- for each new one, so that no script takes long.
local function keep_recorded_streams(request_id, result_id)
  expire(key("trail", request_id), args.trails_s)
  add_to_window(request_id, result_id)
  shrink_window(32, remove_recorded_trail)
end
