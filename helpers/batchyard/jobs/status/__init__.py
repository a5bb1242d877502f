"""A job's status, read once or watched."""
