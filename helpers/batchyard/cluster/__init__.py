"""Working with a cluster, local or not, as one of its teams."""
