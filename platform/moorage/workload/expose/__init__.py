"""How a workload is reached."""
