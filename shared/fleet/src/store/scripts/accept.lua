-- Stores a pending run, unless its request id is already in use. The run is either the first of a
-- new submission, or it takes over the submission of the given-up run `args.replaces`.
-- Returns a run reply with the verdict `accepted`, `repeated` or `conflict`.

local replaced = args.replaces and read_hash(key("run", args.replaces))
-- A run is resent at most once, so a second try finds the run that the first one stored.
local run = read_hash(key("run", replaced and replaced.resent_as or args.request_id))
if run then
  return run_reply(run.digest == args.digest and "repeated" or "conflict", run)
elseif not has_room() then
  return no_room_reply()
end

local id = replaced and replaced.submission or redis.call("INCR", key("last-id", "submission"))
if replaced then
  write_fields(key("run", args.replaces), { resent_as = args.request_id })
  redis.call("ZREM", key("given-up"), args.replaces)
  add_run_to_submission(id, args.request_id)
end
save_submission(id)

run = {
  request_id = args.request_id,
  submission = id,
  digest = args.digest,
  resent_from = args.replaces,
  refusal = args.refusal,
  lane = args.lane,
  reply_to = args.reply_to,
  correlation_id = args.correlation_id,
  traceparent = args.traceparent,
}
if args.assignment then
  reserve_room(run, args.external_assignment_id)
end
create_pending_run(run, args.files, args.queued, args.sender)
-- The caller may die before it publishes the run's message.
rescue_after(run, run.accepted_ms)
return run_reply("accepted", run)
