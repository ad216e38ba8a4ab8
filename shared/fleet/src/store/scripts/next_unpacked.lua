-- Fits the window to its size, and returns the next finished run whose trail has not been packed:
-- its request id, the id of its entry in the results stream if it has one, and the id of the entry
-- before that. Returns nil if there is none. Only a fleet without a database calls this.

-- The packed trail is deleted when its request id is used again, so a later run keeps its stream.
local function remove_packed_stream(request_id)
  if redis.call("EXISTS", key("packed-trail", request_id)) == 1 then
    redis.call("DEL", key("trail", request_id))
  end
end

-- Results fill this Redis in the ordinary course, so streams make way only when new work would
-- soon be refused.
local function is_nearly_full()
  local _, allowed = memory_usage()
  return not has_room(allowed / 10)
end

shrink_window(100, remove_packed_stream, is_nearly_full)

local packed_to = redis.call("GET", key("packed-to")) or "0-0"
local entry = redis.call("XRANGE", key("results"), "(" .. packed_to, "+", "COUNT", 1)[1]
for index = 1, entry and #entry[2] or 0, 2 do
  if entry[2][index] == "request_id" then
    return { entry[2][index + 1], entry[1], packed_to }
  end
end
local of_regrade = redis.call("SRANDMEMBER", key("unpacked-regrade-runs"))
return of_regrade and { of_regrade, false, packed_to }
