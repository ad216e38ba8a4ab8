-- Adds to the trail and renews the lease. Gives 0 if the lease is lost.
local run = held_run()
if not run or run.state ~= "processing" then
  return 0
end
emit_new_entries(run)
extend_lease(run)
return 1
