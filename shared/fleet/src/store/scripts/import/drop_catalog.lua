-- Removes the assignments and templates, which the database has now. `args.damaged` lists the kind
-- and the name of each record that stays, and joins the set `unimported`.

if redis.call("HGET", key("database"), "import") ~= "catalog" then
  return
end

for _, record in ipairs(cjson.decode(args.damaged)) do
  local kind, name = unpack(record)
  if kind == "config" then
    name = redis.call("HGET", key("config-ids"), name)
    local hash = redis.pcall("HGET", key("config", name), "assignment")
    if type(hash) == "string" then
      redis.call("SADD", key("unimported"), key("assignment", hash))
    end
  elseif kind == "regrade" then
    redis.call("SADD", key("unimported"), key("regrade-runs", name))
  end
  redis.call("SADD", key("unimported"), key(kind, name))
end

local function remove_all(kind, names)
  for _, name in ipairs(names) do
    if redis.call("SISMEMBER", key("unimported"), key(kind, name)) == 0 then
      redis.call("DEL", key(kind, name))
    end
  end
end

if redis.call("TYPE", key("config-ids")).ok ~= "string" then
  remove_all("config", redis.call("HVALS", key("config-ids")))
  remove_all("template", redis.call("ZRANGE", key("templates"), 0, -1))
end
fence_catalog()
redis.call("HSET", key("database"), "import", "submissions")
