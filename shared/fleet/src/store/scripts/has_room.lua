return has_room() and 1 or 0
