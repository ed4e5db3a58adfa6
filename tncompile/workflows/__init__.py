"""Whole jobs: compile, verify and inspect."""
