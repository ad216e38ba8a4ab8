-- Gives a worker a lease on a run, or says why it cannot have one. Returns nil for an unknown
-- request id, and otherwise a run reply whose verdict names a variant of Rust's `Claim`.

local run, now = read_hash(key("run", args.request_id)), now_ms()
if not run then
  return nil
end
-- A refused request is not stored whole, so the rescuer's copy of it has another digest.
local refusal_pending = run.refusal and run.state ~= "finished"
if run.digest ~= args.digest and not refusal_pending then
  return run_reply("conflict", run)
elseif run.state == "finished" then
  return run_reply("done", run)
end

if run.state == "processing" and run.token ~= args.token then
  if tonumber(run.lease_until) > now then
    return run_reply("busy", run, run.lease_until - now)
  end
  -- The lease has run out, so its worker has died, and any of that worker's runs may be the cause.
  -- Each becomes a suspect. No two suspects share a worker, so a further death can be counted
  -- against the one suspect that the worker held.
  return_to_lane(run, now, { suspect = 1, failures = run.failures + run.accountable })
  if run.failures < tonumber(args.max_attempts) then
    add_event(run, EVENT_RETRYING, cjson.encode({ reason = "The worker stopped answering.", delay_ms = 0 }))
  end
end

local exhausted = tonumber(run.failures) >= tonumber(args.max_attempts)
local waited = math.max(now - run.accepted_ms, 0)
if run.state == "pending" then
  if tonumber(run.not_before or 0) > now then
    return run_reply("busy", run, run.not_before - now)
  elseif run.suspect and args.accountable == "0" and not exhausted then
    -- The caller has the run's message and will requeue it, so the rescuer need not send another.
    wait_in_lane(run, now)
    return run_reply("suspect", run)
  elseif not has_room_to_grade() then
    wait_in_lane(run, now)
    return run_reply("full", run)
  end
  if tonumber(run.attempt) == 0 then
    use_turn(run)
  end
  -- A lease that serves only to commit a failed result is not an attempt at grading.
  local is_attempt = not (exhausted or run.refusal)
  run.attempt = run.attempt + (is_attempt and 1 or 0)
  grant_lease(run, args.accountable)
  if is_attempt and run.attempt == 1 then
    count_first_attempt(waited)
  end
end
extend_lease(run)
return run_reply(exhausted and "exhausted" or "claimed", run, waited)
