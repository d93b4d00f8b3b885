"""Grafana, through its operator: the platform's instances, and what each environment has in one."""
