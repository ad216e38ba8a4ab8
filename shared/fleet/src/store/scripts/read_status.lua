-- Returns what Redis knows about the fleet. Rust's `StatusReply` gives the order of the parts.

local now = now_ms()
local lanes, workers, given_up, history = {}, {}, {}, {}

for index, lane in ipairs(cjson.decode(args.lanes)) do
  local accepted = redis.call("ZRANGE", key("pending", lane), 0, 0, "WITHSCORES")[2]
  lanes[index] = { redis.call("ZCARD", key("pending", lane)), accepted and math.max(now - accepted, 0) or false }
end

for _, id in ipairs(redis.call("ZRANGE", key("workers"), now, "+inf", "BYSCORE")) do
  workers[#workers + 1] = redis.call("HGET", key("worker", id), "status") or nil
end

for _, request_id in ipairs(redis.call("ZRANGE", key("given-up"), 0, args.given_up_count - 1, "REV")) do
  local run = read_fields(key("run", request_id), "submission", "given_up", "graded_at")
  local submission = run and read_fields(key("submission", run.submission), "facts")
  if submission then
    given_up[#given_up + 1] = { run.submission, request_id, submission.facts, run.given_up, run.graded_at }
  end
end

for index = 1, PERIODS do
  local start = period_start(now) - (PERIODS - index) * PERIOD_MS
  history[index] = { start }
  local counts = redis.call("HMGET", key("period", start), "completed", "failed", "started", "wait_ms", "max_wait_ms")
  for place, count in ipairs(counts) do
    history[index][1 + place] = count or 0
  end
end

local used, allowed = memory_usage()
return { now, running_count(), used, allowed, lanes, workers, given_up, PERIOD_MS, history }
