-- Stores a submission whose one run is finished from the start, unless its request id is already
-- in use. Returns a run reply with the verdict `accepted` or `repeated`.

local known = read_hash(key("run", args.request_id))
if known then
  return run_reply("repeated", known)
elseif not has_room() then
  return no_room_reply()
elseif redis.call("EXISTS", key("submission", args.id)) == 1 then
  return redis.error_reply("ERR the submission's id was lost in a failover, and is in use")
end

-- The id was taken by an earlier command, which a failover may have undone.
if (last_id("submission") or 0) < tonumber(args.id) then
  redis.call("SET", key("last-id", "submission"), args.id)
end
save_submission(args.id)
local run = {
  request_id = args.request_id,
  submission = args.id,
  digest = args.digest,
  refusal = args.refusal,
  external = args.external,
  lane = "interactive",
  attempt = 0,
  failures = 0,
}
write_fields(key("run", run.request_id), run)
finish_run(run)
return run_reply("accepted", read_hash(key("run", run.request_id)))
