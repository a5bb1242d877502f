"""A job's logs, and the monitor of its device."""
