-- Returns the number of runs that live workers hold.

return running_count()
