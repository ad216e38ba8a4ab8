-- Returns the assignments, templates and regrades, each as its name and its hash. The hash of one
-- that cannot be read is empty. Returns nil if they have been moved already.

if redis.call("TYPE", key("config-ids")).ok == "string" then
  return nil
end

local function read(...)
  local is_readable, fields = pcall(read_hash, key(...))
  return is_readable and fields and flatten(fields) or {}
end

local configs, templates, regrades = {}, {}, {}
local ids = redis.call("HGETALL", key("config-ids"))
for index = 1, #ids, 2 do
  configs[#configs + 1] = { ids[index], read("config", ids[index + 1]) }
end
for _, name in ipairs(redis.call("ZRANGE", key("templates"), 0, -1)) do
  templates[#templates + 1] = { name, read("template", name) }
end
for id = 1, last_id("regrade") or tonumber(redis.call("HGET", key("database"), "last_regrade") or 0) do
  if redis.call("EXISTS", key("regrade", id)) == 1 then
    regrades[#regrades + 1] = { tostring(id), read("regrade", id) }
  end
end
return { configs, templates, regrades }
