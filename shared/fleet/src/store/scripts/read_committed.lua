-- Returns a staged run that has been committed, with its trail and the id of its entry in the
-- results stream. Returns nil for any other run.

local brief = read_fields(key("run", args.request_id), "request_id", "record_id", "state", "result_id", "regrade")
if not (brief and brief.record_id and brief.state == "finished") then
  return nil
end
local trail = redis.call("XRANGE", key("trail", args.request_id), "-", "+")
-- The last entry repeats the result, which is large and need not be sent twice.
local last = trail[#trail] and trail[#trail][2] or {}
for index = 2, #last, 2 do
  if last[index - 1] == "data" then
    last[index] = "null"
  end
end
return { run_reply("found", read_hash(key("run", args.request_id))), trail, result_id_of(brief) or false }
