-- Returns the mark or nil, and whether Redis has records that the database may lack.

local mark = read_hash(key("database"))
if not mark then
  return { false, has_old_records() and 1 or 0 }
end
-- A service of format 1 that took an id just before the fence may store its submission late.
local has_records = mark.import or redis.call("EXISTS", key("submissions")) == 1
return { flatten(mark), has_records and 1 or 0 }
