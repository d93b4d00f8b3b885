"""From all entries to one Plan."""
