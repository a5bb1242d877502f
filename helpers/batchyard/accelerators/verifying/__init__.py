"""Checking that a cluster can run jobs on its accelerators."""
