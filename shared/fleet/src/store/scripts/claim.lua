local run_key, now = key("run", args.request_id), now_ms()
local run = fetch(run_key)
if not run then
  return nil
end
-- A refused request is not stored whole, so the rescuer's copy of it differs.
local refusal_pending = run.refusal and run.state ~= "finished"
if run.digest ~= args.digest and not refusal_pending then
  return describe("conflict", run)
elseif run.state == "finished" then
  return describe("done", run)
end

if run.state == "processing" and run.token ~= args.token then
  if tonumber(run.lease_until) > now then
    return describe("busy", run, run.lease_until - now)
  end
  -- Any of the dead worker's jobs may have killed it. From now on no two of them share a worker,
  -- and a further death counts against the one that was there.
  run.state, run.token, run.suspect, run.failures = "pending", "", 1, run.failures + run.accountable
  save(run_key, run)
  wait_in_lane(run, now)
  count_as_pending(run)
  if run.failures < tonumber(args.max_attempts) then
    local data = cjson.encode({ reason = "The worker stopped answering.", delay_ms = 0 })
    emit(run, { "event", "retrying", "at", args.at, "data", data })
  end
end

local exhausted = tonumber(run.failures) >= tonumber(args.max_attempts)
local waited = math.max(now - run.accepted_ms, 0)
if run.state == "pending" then
  if tonumber(run.not_before or 0) > now then
    return describe("busy", run, run.not_before - now)
  elseif run.suspect and args.accountable == "0" and not exhausted then
    -- Its message is in hand, so the rescuer need not send another.
    wait_in_lane(run, now)
    return describe("suspect", run)
  end
  run.state, run.token, run.accountable, run.entries = "processing", args.token, args.accountable, 0
  local is_attempt = not (exhausted or run.refusal)
  run.attempt = run.attempt + (is_attempt and 1 or 0)
  save(run_key, run)
  redis.call("ZREM", key("pending", run.lane), run.request_id)
  if is_attempt and run.attempt == 1 then
    count_first_attempt(waited)
  end
end
extend_lease(run)
return describe(exhausted and "exhausted" or "claimed", run, waited)
