"""Scenarios in which pods and operators really run."""
