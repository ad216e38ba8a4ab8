-- Writes to the streams a result that the record has already, and returns the id of its entry in
-- the results stream. A second call within an hour returns the same id, and writes nothing.

local published = mark_key("published", args.record_id, args.request_id)
local earlier = redis.call("GET", published)
if earlier then
  return earlier
end

note_submission_id(args.submission)
local run = {
  request_id = args.request_id, record_id = args.record_id, submission = args.submission, attempt = args.attempt,
}
local result_id = publish_result(run)
if not args.regrade then
  redis.call("DEL", key("trail", run.request_id))
  redis.call("XADD", key("trail", run.request_id), result_id, unpack(finished_entry(run)))
end
keep_recorded_streams(run.request_id, result_id)
redis.call("SET", published, result_id, "EX", 3600)
return result_id
