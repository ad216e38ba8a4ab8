local id = args.id or redis.call("HGET", key("config-ids"), args.external_id)
local config = id and fetch(key("config", id))
return config and flatten(config)
