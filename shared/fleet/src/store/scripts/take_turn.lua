-- Says which run a worker is to grade with the message that it holds. Returns a verdict that names a
-- variant of Rust's `Turn`, and for another run the fields of a `NextRun`.
--
-- A worker that grades another run uses up its message, whose own run then `lacks_message`. The other
-- run's message becomes spare, and is later used for whichever run is next. So a lane's queue goes on
-- holding one message for each waiting run.

-- Messages that are accepted together can reach workers in any order.
local JITTER_MS = 2000

local spares, now = key("spare-messages", args.lane), now_ms()
local own, name = read_turn(args.request_id), spare_message(args.request_id, args.digest)
if own and (own.digest ~= args.digest or own.lane ~= args.lane) then
  return { "own" }
end

-- A run that is to be tried again needs this message after all.
local is_due_again = own and not is_untried(own) and own.state ~= "finished"
  and (own.state == "pending" or tonumber(own.lease_until) <= now)
local is_spare = not is_due_again and not args.wants_reply and redis.call("SISMEMBER", spares, name) == 1
local next_run = (is_spare or is_untried(own)) and first_in_turn(args.lane)
if next_run and args.cannot_fetch and next_run.request_id ~= args.request_id then
  return { is_spare and not is_untried(own) and "later" or "own" }
end
if is_spare then
  redis.call("SREM", spares, name)
end
if not next_run then
  return { is_spare and "spare" or "own" }
end

-- Says whether the next run's message is as good as in a worker's hands, so that no exchange is needed.
local function is_at_hand()
  local earlier_by = own.accepted_ms - next_run.accepted_ms
  local is_in_order = earlier_by >= 0 or own.sender == next_run.sender
  return not next_run.lacks_message and is_in_order and math.abs(earlier_by) < JITTER_MS
end

local verdict = "instead"
if next_run.request_id == args.request_id then
  return { "own" }
elseif not is_spare and own.round and not args.wants_reply then
  if is_at_hand() then
    return { "own" }
  end
elseif not is_spare then
  -- Only this message can get its run graded or its sender answered, so it is kept. Such messages
  -- alternate with the others, and none gives way twice.
  if own.has_given_way or redis.call("EXISTS", key("passed-over", args.lane)) == 0 then
    return { "own" }
  end
  write_fields(key("run", own.request_id), { has_given_way = 1 })
  -- The message goes back into the lane, so the rescuer must not take the run for one without any.
  wait_in_lane(own, now)
  verdict = "first"
end

if verdict == "instead" and is_untried(own) then
  write_fields(key("run", own.request_id), { lacks_message = 1 })
end
if not next_run.lacks_message then
  add_spare_message(args.lane, spare_message(next_run.request_id, next_run.digest))
end
use_turn(next_run)
-- The caller may die before it claims the run.
rescue_after(next_run, now)
return { verdict, next_run.request_id, next_run.record_id and "database" or "redis", is_spare and name or "" }
