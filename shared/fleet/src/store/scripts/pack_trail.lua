-- Stores the packed trail of a run that `next_unpacked.lua` returned, and adds the run's streams to
-- the window. Nothing happens if another dispatcher has done so meanwhile.

if args.result_id then
  if (redis.call("GET", key("packed-to")) or "0-0") ~= args.packed_to then
    return
  end
  redis.call("SET", key("packed-to"), args.result_id)
elseif redis.call("SREM", key("unpacked-regrade-runs"), args.request_id) == 0 then
  return
end

local trail, packed = key("trail", args.request_id), key("packed-trail", args.request_id)
local last = redis.call("XREVRANGE", trail, "+", "-", "COUNT", 1)[1]
if last and last[1] == args.finished_id then
  write_fields(packed, { entries = args.entries })
  local expiry = redis.call("PEXPIRETIME", trail)
  if expiry > 0 then
    redis.call("PEXPIREAT", packed, expiry)
  end
end
add_to_window(args.request_id, args.result_id)
