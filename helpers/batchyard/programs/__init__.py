"""The programs that batchyard fetches for itself."""
