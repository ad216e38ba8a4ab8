-- Copies an unfinished run from the record, so that a worker can claim it. Returns a verdict that
-- names a variant of Rust's `Staging`, and the run's place in the queue if it has one.

note_submission_id(args.submission)
local run_key = key("run", args.request_id)
local retired = mark_key("retired", args.record_id, args.request_id)
local is_new = args.occasion == "accepted" or args.occasion == "accepted_into_backlog"
local queued = trail_entry(
  { request_id = args.request_id, submission = args.submission, attempt = 0 },
  { "event", EVENT_QUEUED, "at", args.accepted_at, "data", args.queued }
)

local run = read_turn(args.request_id)
if run and run.state == "finished" then
  return { "committed", false }
elseif run then
  -- Another dispatcher may have staged a new run first, without announcing it.
  if is_new and run.state == "pending" then
    add_to_events(queued)
    rescue_after(run, now_ms())
  end
  return { "staged", run.state == "pending" and queue_position(run) }
elseif redis.call("EXISTS", retired, key("erased", args.submission)) > 0 then
  return { "retired", false }
end

run = {
  request_id = args.request_id,
  record_id = args.record_id,
  submission = args.submission,
  digest = args.digest,
  lane = args.lane,
  assignment = args.assignment,
  config_version = args.config_version,
  refusal = args.refusal,
  resent_from = args.resent_from,
  regrade = args.regrade,
  accepted_ms = args.accepted_ms,
  course = args.course,
  sender = args.sender,
  round = args.round,
  state = "pending",
  attempt = 0,
  failures = 0,
}

-- Work that nobody is grading yet may take only half of Redis, so that results always have room.
local used, allowed = memory_usage()
local needed = #args.body + #(args.assignment_text or "")
local fits = args.occasion == "urgent" or allowed == 0 or used + needed < allowed / 2
-- A submission from before the database may have the same id, and must move out first.
if args.occasion == "accepted_into_backlog" or not fits or is_old_submission(args.submission) then
  if is_new then
    add_to_events(queued)
  end
  return { "no_room", false }
end

if run.assignment then
  local assignment = key("assignment", run.assignment)
  if redis.call("HEXISTS", assignment, "text") == 0 then
    if not args.assignment_text then
      return { "needs_assignment", false }
    end
    write_fields(assignment, { text = args.assignment_text })
  end
  hold_staged(assignment)
end
write_fields(key("submission", run.submission), { facts = args.facts, body = args.body })
hold_staged(key("submission", run.submission))
write_fields(run_key, run)
count_as_pending(run)
if run.round then
  join_order(run)
end
-- The entry's id comes from the record, so it is the same however often the run is staged.
redis.call("DEL", key("trail", run.request_id))
redis.call("XADD", key("trail", run.request_id), args.queued_id, unpack(queued))
if is_new then
  add_to_events(queued)
  -- The caller may die before it publishes the run's message.
  rescue_after(run, now_ms())
else
  wait_in_lane(run, math.min(run.accepted_ms, now_ms()))
end
return { "staged", queue_position(run) }
