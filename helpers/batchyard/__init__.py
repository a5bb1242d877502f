"""The batchyard command line and its library."""

from batchyard_jobs.errors import BatchyardError, InputError

__all__ = ["BatchyardError", "InputError"]
