-- Removes the results, the events and the recorded trails that are older than the given times. It
-- looks at `args.count` items of the window, and returns the index to go on from, or nil at the end.

redis.call("XTRIM", key("results"), "MINID", args.results_before_ms)
if redis.call("XTRIM", key("events"), "MINID", args.results_before_ms) > 0 then
  redis.call("SET", key("events-trimmed"), FORMAT)
end
local stop = args.from + args.count
local items = redis.call("LRANGE", key("window"), args.from, stop - 1)
for _, text in ipairs(items) do
  local request_id = cjson.decode(text).request_id
  local last = redis.call("XREVRANGE", key("trail", request_id), "+", "-", "COUNT", 1)[1]
  if last and tonumber(last[1]:match("^%d+")) < tonumber(args.trails_before_ms) then
    remove_recorded_trail(request_id)
  end
end
return #items == tonumber(args.count) and stop or nil
