-- Stores a submission whose one run is finished from the start, unless its request id is known.
local known = fetch(key("run", args.request_id))
if known then
  return describe("repeated", known)
elseif not has_room() then
  return redis.error_reply("OOM too little memory is left for new work")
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
save(key("run", run.request_id), run)
conclude(run)
return describe("accepted", fetch(key("run", run.request_id)))
