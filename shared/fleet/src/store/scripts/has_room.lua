-- Returns 1 if Redis has enough memory left for new work, and otherwise 0.

return has_room(USUAL_REQUEST_BYTES) and 1 or 0
