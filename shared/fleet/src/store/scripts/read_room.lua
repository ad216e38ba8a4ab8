-- Returns the bytes that are reserved for results, Redis's limit, and 1 if a worker would find
-- something that there is room to grade.

local _, allowed = memory_usage()
-- Accepted runs may wait behind requests that there is no room to accept.
local has_accepted_work = redis.call("ZCARD", key("unfinished")) > running_count()
local can_work = has_room_to_grade() and (has_accepted_work or has_room(USUAL_REQUEST_BYTES))
return { reserved_bytes(), allowed, can_work and 1 or 0 }
