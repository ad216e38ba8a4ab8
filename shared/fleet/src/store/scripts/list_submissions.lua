-- Examines up to `args.max_examined` submissions, newest first. Returns the rows of those that
-- match the filter, the id below which the next page starts, and the id of the newest event.

local index = args.user and key("user-submissions", args.user)
  or args.assignment and key("assignment-submissions", args.assignment)
  or key("submissions")
local from = args.before and "(" .. args.before or "+inf"
local ids = redis.call("ZRANGE", index, from, "-inf", "BYSCORE", "REV", "LIMIT", 0, args.max_examined + 1)

-- Returns nil for a submission that has expired or does not match the filter.
local function row_of(id)
  local row = read_fields(key("submission", id), "run", "facts", "user", "external_assignment_id")
  local run = row
    and read_fields(key("run", row.run), "state", "status", "lane", "attempt", "fault", "score", "graded_at")
  if not run or args.assignment and args.assignment ~= row.external_assignment_id then
    return nil
  end
  for name, value in pairs(run) do
    row[name] = value
  end
  row.id, row.status = id, run.status or run.state
  row.missed = args.with_missed and redis.call("HGET", key("run", row.run), "missed") or nil
  return (args.status or row.status) == row.status and flatten(row) or nil
end

local rows, examined = {}, 0
while examined < math.min(#ids, args.max_examined) and #rows < tonumber(args.limit) do
  examined = examined + 1
  rows[#rows + 1] = row_of(ids[examined])
end
local newest_event = redis.call("XREVRANGE", key("events"), "+", "-", "COUNT", 1)[1]
return { rows, examined < #ids and ids[examined] or false, newest_event and newest_event[1] or "0-0" }
