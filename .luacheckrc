std = "lua51"
read_globals = { "ARGV", "cjson", "redis" }

-- The store puts its constants and the files in `lib` before each script, so a file sees the
-- locals of those before it as if they were globals.
local scripts = "shared/fleet/src/store/scripts/"
files[scripts .. "lib"] = { ignore = { "211" } }
files[scripts] = {
  read_globals = {
    -- Rust defines these.
    "COMPRESSED_FORMAT", "FORMAT", "SCHEMA_VERSION", "EVENT_FINISHED", "EVENT_QUEUED", "EVENT_RETRYING",
    -- base.lua
    "NEVER", "args", "key", "now_ms",
    -- hashes.lua
    "expire", "flatten", "read_fields", "read_hash", "release_text", "retain_text", "write_fields",
    "unflatten",
    -- reservations.lua
    "KIB", "expected_result_size", "reserve_room", "reserved_bytes", "result_size", "settle_reservation",
    -- memory.lua
    "USUAL_REQUEST_BYTES", "has_room", "has_room_to_grade", "memory_usage", "no_room_reply", "running_count",
    -- history.lua
    "PERIODS", "PERIOD_MS", "count_first_attempt", "count_in_period", "period_start",
    -- trails.lua
    "add_event", "add_to_events", "add_worker_entries", "trail_entry",
    -- turns.lua
    "add_spare_message", "assign_round", "first_in_turn", "is_untried", "join_order", "leave_order",
    "read_turn", "runs_ahead_in_order", "spare_message", "use_turn",
    -- runs.lua
    "create_pending_run", "extend_lease", "grant_lease", "leased_run", "rescue_after", "return_to_lane",
    "count_as_pending", "queue_position", "run_reply", "wait_in_lane",
    -- submissions.lua
    "add_run_to_submission", "indexes_of", "prune_indexes", "save_submission",
    -- results.lua
    "count_regrade_down", "finish_run", "publish_result", "finished_entry",
    -- window.lua
    "add_to_window", "is_crowded", "shrink_window",
    -- staging.lua
    "RETIRED_MS", "hold_staged", "keep_recorded_streams", "mark_key", "remove_recorded_trail",
    "staged_run", "unstage",
    "release_staged", "remove_from_lanes", "remove_streams", "result_id_of",
    -- mark.lua
    "fence", "fence_catalog", "has_old_records", "is_old_submission", "last_id", "note_submission_id",
    -- old_records.lua
    "has_catalog_moved", "old_runs", "old_state", "old_submission_of",
    -- sweeping.lua
    "count_sweep_step", "remove_from_window", "submission_of", "submission_of_trail",
  },
}
