-- Looks at up to `reach` submissions, newest first, and gives those that fit.
local index = args.user and key("user-submissions", args.user)
  or args.assignment and key("assignment-submissions", args.assignment)
  or key("submissions")
local from = args.before and "(" .. args.before or "+inf"
local ids = redis.call("ZRANGE", index, from, "-inf", "BYSCORE", "REV", "LIMIT", 0, args.reach + 1)

local function row_of(id)
  local row = pick(key("submission", id), "run", "facts", "user", "external_assignment_id")
  local run = row and pick(key("run", row.run), "state", "status", "lane", "attempt", "fault", "score", "graded_at")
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

local rows, seen = {}, 0
while seen < math.min(#ids, args.reach) and #rows < tonumber(args.limit) do
  seen = seen + 1
  rows[#rows + 1] = row_of(ids[seen])
end
local newest_event = redis.call("XREVRANGE", key("events"), "+", "-", "COUNT", 1)[1]
return { rows, seen < #ids and ids[seen] or false, newest_event and newest_event[1] or "0-0" }
