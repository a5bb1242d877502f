"""Explaining why a job is not running."""
