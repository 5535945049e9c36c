"""Background work. The Job row is the record; a message carries only its id."""
