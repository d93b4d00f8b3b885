"""Scraping, alerts, objectives and probes, through the cluster's Prometheus."""
