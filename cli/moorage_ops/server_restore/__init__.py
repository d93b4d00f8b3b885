"""Restoring the volumes of a server: a broker, a bucket, a described type or a chart.

A StatefulSet fixes the names of its claims, so the entry cannot point it at new ones. Instead, Velero fills new
volumes while the server runs, and they then take the place of the old ones under the same claim names.
"""
