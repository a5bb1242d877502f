"""From a request to a running job, and its status, its logs and why it waits."""
