-- Returns a page of what `args.place` holds, and the cursor of the next page if there is one. Each
-- item is a handle that `remove_erased.lua` takes, and the id of its submission.

local page, count = {}, tonumber(args.count)

local function add(handle, submission)
  page[#page + 1] = submission and { handle, submission } or nil
end

-- Runs move between the two sets, so both are read at once. Only the lanes' heads are staged.
local function list_staged()
  for _, set in ipairs({ "unfinished", "unrecorded" }) do
    for _, request_id in ipairs(redis.call("ZRANGE", key(set), 0, -1)) do
      local record_id, submission = unpack(redis.call("HMGET", key("run", request_id), "record_id", "submission"))
      add(request_id, record_id and submission)
    end
  end
end

-- Items only ever move towards the head, so none slips past a reader who starts at the tail.
local function list_window()
  local stop = tonumber(args.cursor or redis.call("LLEN", key("window")))
  local start = math.max(stop - count, 0)
  for _, text in ipairs(redis.call("LRANGE", key("window"), start, stop - 1)) do
    local item = cjson.decode(text)
    local result = item.result_id and redis.call("XRANGE", key("results"), item.result_id, item.result_id)[1]
    local submission = submission_of(result) or submission_of_trail(item.request_id)
    if not submission then
      -- Its streams have expired, so nothing says whose request id it holds.
      remove_from_window(text)
    end
    add(text, submission)
  end
  return start > 0 and tostring(start)
end

local function list_stream()
  local entries = redis.call("XRANGE", key(args.place), args.cursor or "-", "+", "COUNT", count)
  for _, entry in ipairs(entries) do
    add(entry[1], submission_of(entry))
  end
  return #entries == count and "(" .. entries[count][1]
end

count_sweep_step()
local list = ({ staged = list_staged, window = list_window })[args.place] or list_stream
local cursor = list()
return { page, cursor or false }
