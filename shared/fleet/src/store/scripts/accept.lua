-- Stores a run, unless its request id is known. It is a new submission's first, or it replaces one
-- that was given up.
local replaced = args.replaces and fetch(key("run", args.replaces))
local run = fetch(key("run", replaced and replaced.resent_as or args.request_id))
if run then
  return describe(run.digest == args.digest and "repeated" or "conflict", run)
elseif not has_room() then
  return redis.error_reply("OOM too little memory is left for new work")
end

local id = replaced and replaced.submission or redis.call("INCR", key("last-id", "submission"))
if replaced then
  save(key("run", args.replaces), { resent_as = args.request_id })
  redis.call("ZREM", key("given-up"), args.replaces)
  add_run(id, args.request_id)
end
if args.assignment then
  hold(key("assignment", args.assignment), args.assignment_text)
  hold(key("files", args.files), args.files_text)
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
save_pending(run, args.queued)
watch_until(run, run.accepted_ms)
return describe("accepted", run)
