-- Makes a regrade's run its submission's current one, in place of `replaces`, and publishes its
-- result. Gives 0 if another run has become current meanwhile.
local run = fetch(key("run", args.request_id))
local submission = run and pick(key("submission", run.submission), "run")
if not submission or run.applied_over or submission.run ~= args.replaces then
  return run and run.applied_over and 1 or 0
end

save(key("submission", run.submission), { run = run.request_id })
save(key("run", run.request_id), { applied_over = args.replaces })
-- The earlier result, and what it says of its dead letter, last as long as the new one.
local expiry = redis.call("PEXPIRETIME", key("run", run.request_id))
if expiry > 0 then
  redis.call("PEXPIREAT", key("run", args.replaces), expiry, "GT")
end
-- Resending its dead letter must not bring the old version back.
if redis.call("ZREM", key("given-up"), args.replaces) == 1 and redis.call("EXISTS", key("run", args.replaces)) == 1 then
  save(key("run", args.replaces), { resent_as = run.request_id })
end
publish_result(run)
return 1
