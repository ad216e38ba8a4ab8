-- Stands before every script. Redis never rolls a script back, so each checks first and writes
-- last; and a reply may be lost, so each can be run twice. JSON passes through as opaque text.

local FORMAT = "1"
local NEVER = "+inf"

local args = {}
for index = 1, #ARGV, 2 do
  args[ARGV[index]] = ARGV[index + 1]
end

local function key(...)
  return table.concat({ args.namespace, ... }, ":")
end

-- A script happens at one moment.
local moment

local function now_ms()
  if not moment then
    local time = redis.call("TIME")
    moment = time[1] * 1000 + math.floor(time[2] / 1000)
  end
  return moment
end

local function flatten(fields)
  local flat = {}
  for name, value in pairs(fields) do
    flat[#flat + 1] = name
    flat[#flat + 1] = tostring(value)
  end
  return flat
end

local function checked(name, fields)
  if next(fields) and fields.format ~= FORMAT then
    error(name .. " has format " .. tostring(fields.format) .. ", which needs a newer gradefleet")
  end
  return next(fields) and fields or nil
end

local function fetch(name)
  local flat, fields = redis.call("HGETALL", name), {}
  for index = 1, #flat, 2 do
    fields[flat[index]] = flat[index + 1]
  end
  return checked(name, fields)
end

-- Like `fetch`, without the bulky fields that the caller does not need.
local function pick(name, ...)
  local names, fields = { "format", ... }, {}
  for index, value in ipairs(redis.call("HMGET", name, unpack(names))) do
    fields[names[index]] = value or nil
  end
  return checked(name, fields)
end

local function save(name, fields)
  fields.format = FORMAT
  redis.call("HSET", name, unpack(flatten(fields)))
end

local function expire(name, seconds)
  if tonumber(seconds) > 0 then
    redis.call("EXPIRE", name, seconds)
  end
end

-- A large value is stored once, and cannot expire while anything holds it.
local function hold(name, text)
  if text and redis.call("EXISTS", name) == 0 then
    save(name, { text = text })
  end
  redis.call("HINCRBY", name, "holders", 1)
  redis.call("PERSIST", name)
end

local function let_go(name, seconds)
  if redis.call("HINCRBY", name, "holders", -1) <= 0 then
    expire(name, seconds)
  end
end

local function entry_of(run, fields)
  return {
    "schema_version", "1", "request_id", run.request_id,
    "submission_id", run.submission, "attempt", run.attempt, unpack(fields),
  }
end

-- The stream of all events is capped by count, so it gets `brief` or a mark in place of bulky data.
local MAX_EVENT_DATA_BYTES = 4096

local function broadcast(entry, brief)
  local event = { unpack(entry) }
  for index = 2, #event, 2 do
    if event[index - 1] == "data" then
      event[index] = brief or #event[index] > MAX_EVENT_DATA_BYTES and '{"brief":true}' or event[index]
    end
  end
  redis.call("XADD", key("events"), "MAXLEN", "~", args.max_events, "*", unpack(event))
end

-- Nobody hears of a regrade's run until it is applied.
local function emit(run, fields)
  local entry = entry_of(run, fields)
  redis.call("XADD", key("trail", run.request_id), "*", unpack(entry))
  if not run.regrade then
    broadcast(entry)
  end
end

-- Writes the attempt's entries that an earlier call has not written.
local function emit_new_entries(run)
  local entries, before = cjson.decode(args.entries), tonumber(args.entries_before)
  for index = math.max(run.entries - before, 0) + 1, #entries do
    emit(run, entries[index])
  end
  save(key("run", run.request_id), { entries = math.max(run.entries, before + #entries) })
end

-- The rescuer looks at unfinished work when its time comes, and at waiting work when its lane
-- is empty.
local function watch_until(run, due)
  redis.call("ZADD", key("unfinished"), due, run.request_id)
  redis.call("ZREM", key("waiting", run.lane), run.request_id)
end

local function wait_in_lane(run, since)
  redis.call("ZADD", key("unfinished"), NEVER, run.request_id)
  redis.call("ZADD", key("waiting", run.lane), since, run.request_id)
end

-- Unlike `waiting`, this set has all that no worker holds, by the time of its acceptance.
local function count_as_pending(run)
  redis.call("ZADD", key("pending", run.lane), run.accepted_ms, run.request_id)
end

-- The caller says when the rescuer is to look at it.
local function save_pending(run, queued)
  run.state, run.accepted_ms, run.attempt, run.failures = "pending", now_ms(), 0, 0
  run.assignment, run.config_version, run.webhooks = args.assignment, args.config_version, args.webhooks
  save(key("run", run.request_id), run)
  count_as_pending(run)
  -- A trail can outlive its result, and the id is free again once the result has expired.
  redis.call("DEL", key("trail", run.request_id))
  emit(run, { "event", "queued", "at", args.at, "data", queued })
end

local function extend_lease(run)
  local lease_until = now_ms() + args.lease_ms
  save(key("run", run.request_id), { lease_until = lease_until })
  watch_until(run, lease_until)
end

-- The run, if the caller's token is the current one.
local function held_run()
  local run = fetch(key("run", args.request_id))
  return run and run.token == args.token and run or nil
end

-- The bytes that count against Redis's limit, and that limit or 0.
local function memory()
  local info = redis.pcall("INFO", "memory")
  local function bytes(name)
    return type(info) == "string" and tonumber(info:match("\n" .. name .. ":(%d+)")) or 0
  end
  return bytes("used_memory") - bytes("mem_not_counted_for_evict"), bytes("maxmemory")
end

-- The last tenth of Redis's memory is kept for the results of work that is already accepted.
local function has_room()
  local used, allowed = memory()
  return allowed == 0 or used < 0.9 * allowed
end

local function place_in_queue(run)
  local waiting = key("waiting", run.lane)
  local ahead = redis.call("ZRANK", waiting, run.request_id) or redis.call("ZCARD", waiting)
  return 1 + ahead + (run.lane == "bulk" and redis.call("ZCARD", key("waiting", "interactive")) or 0)
end

local function describe(verdict, run, wait_ms)
  run.queue_position = run.state == "pending" and place_in_queue(run) or nil
  local submission = fetch(key("submission", run.submission))
  return { verdict, flatten(run), flatten(submission), wait_ms or 0 }
end
