-- Returns the config with the given id or external id, or nil.

local id = args.id or redis.call("HGET", key("config-ids"), args.external_id)
local config = id and read_hash(key("config", id))
return config and flatten(config)
