"""What runs a workload's pods."""
