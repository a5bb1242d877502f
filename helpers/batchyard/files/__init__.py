"""batchyard's own folders, and reading and writing the user's files safely."""
