"""The teams, with their queues, quotas and stores, as the live cluster has them."""
