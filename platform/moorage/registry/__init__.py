"""App teams' entries: their schema, and the checks that need no cluster."""
