std = "lua51"
read_globals = { "ARGV", "cjson", "redis" }

-- The store puts the preludes before each script.
local scripts = "shared/fleet/src/store/scripts/"
files[scripts .. "prelude.lua"] = { ignore = { "211" } }
files[scripts .. "prelude_results.lua"] = { ignore = { "211" } }
files[scripts] = {
  read_globals = {
    "NEVER", "args", "conclude", "describe", "emit", "emit_new_entries", "expire", "extend_lease",
    "fetch", "flatten", "has_room", "held_run", "hold", "key", "let_go", "now_ms", "save",
    "save_submission", "wait_in_lane", "watch_until",
  },
}
