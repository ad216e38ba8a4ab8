-- Marks the fleet as one whose records are in a database.

fence()
