-- Makes a regrade's run its submission's current run in place of `args.replaces`, and publishes its
-- result. Returns 0 if another run has become the current one meanwhile, and otherwise 1.

local run = read_hash(key("run", args.request_id))
local submission = run and read_fields(key("submission", run.submission), "run")
if not submission or run.applied_over or submission.run ~= args.replaces then
  return run and run.applied_over and 1 or 0
elseif not has_room() then
  return no_room_reply()
end

write_fields(key("submission", run.submission), { run = run.request_id })
write_fields(key("run", run.request_id), { applied_over = args.replaces })
-- The replaced run is kept as long as the new one, with its result and the state of its dead
-- letter.
local expiry = redis.call("PEXPIRETIME", key("run", run.request_id))
if expiry > 0 then
  redis.call("PEXPIREAT", key("run", args.replaces), expiry, "GT")
end
-- Resending the replaced run's dead letter must not bring back the old version of the assignment.
if redis.call("ZREM", key("given-up"), args.replaces) == 1 and redis.call("EXISTS", key("run", args.replaces)) == 1 then
  write_fields(key("run", args.replaces), { resent_as = run.request_id })
end
publish_result(run)
return 1
