std = "lua51"
read_globals = { "ARGV", "cjson", "redis" }

-- The store puts the preludes before each script.
local scripts = "shared/fleet/src/store/scripts/"
files[scripts .. "prelude*.lua"] = { ignore = { "211" } }
files[scripts] = {
  read_globals = {
    "NEVER", "PERIODS", "PERIOD_MS", "add_run", "args", "broadcast", "conclude", "count_as_pending",
    "count_first_attempt", "count_in_period", "count_regrade_down",
    "describe", "emit", "emit_new_entries", "entry_of",
    "expire", "extend_lease", "fetch", "flatten", "has_room", "held_run", "hold", "key", "let_go",
    "memory", "now_ms", "period_start", "pick", "publish_result", "save", "save_pending",
    "save_submission", "wait_in_lane", "watch_until",
  },
}
