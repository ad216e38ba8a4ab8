std = "lua51"
read_globals = { "ARGV", "cjson", "redis" }

-- The store puts its constants and the files in `lib` before each script, so a file sees the
-- locals of those before it as if they were globals.
local scripts = "shared/fleet/src/store/scripts/"
files[scripts .. "lib"] = { ignore = { "211" } }
files[scripts] = {
  read_globals = {
    -- Rust defines these.
    "FORMAT", "SCHEMA_VERSION", "EVENT_FINISHED", "EVENT_QUEUED", "EVENT_RETRYING",
    -- base.lua
    "NEVER", "args", "key", "now_ms",
    -- hashes.lua
    "expire", "flatten", "read_fields", "read_hash", "release_text", "retain_text", "write_fields",
    -- memory.lua
    "has_room", "memory_usage", "no_room_reply",
    -- history.lua
    "PERIODS", "PERIOD_MS", "count_first_attempt", "count_in_period", "period_start",
    -- trails.lua
    "add_event", "add_to_events", "add_worker_entries", "trail_entry",
    -- runs.lua
    "create_pending_run", "extend_lease", "leased_run", "rescue_after", "return_to_lane",
    "run_reply", "wait_in_lane",
    -- submissions.lua
    "add_run_to_submission", "prune_indexes", "save_submission",
    -- results.lua
    "count_regrade_down", "finish_run", "publish_result",
  },
}
