-- Returns the request id, the record id and the submission's id of each staged run that has not
-- been committed. With `args.claimed`, it returns only those that a worker has claimed.

local staged = {}
for _, request_id in ipairs(redis.call("ZRANGE", key("unfinished"), 0, -1)) do
  local record_id, submission, state =
    unpack(redis.call("HMGET", key("run", request_id), "record_id", "submission", "state"))
  if record_id and (not args.claimed or state == "processing") then
    staged[#staged + 1] = { request_id, record_id, submission }
  end
end
return staged
