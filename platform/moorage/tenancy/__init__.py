"""What surrounds a team's parts: its namespace, and the objects that a cluster shares."""
