"""The errors that the jobs and the command line report without a traceback."""

from batchyard_jobs.extras import install_line
from batchyard_jobs.flags import with_flags


class BatchyardError(Exception):
    """The work failed. `message` names the cause, and `hint` says what to do about it."""

    exit_status = 1

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def report(self) -> str:
        """For a command line. Lines after the first quote a program's output, and stay."""
        first, *quoted = self.message.split("\n")
        hint = [f"Hint: {with_flags(self.hint)}"] if self.hint else []
        return "\n".join([f"Error: {with_flags(first)}", *quoted, *hint])


class InputError(BatchyardError):
    """The request was wrong, so trying it again unchanged cannot help."""

    exit_status = 2


class MissingExtraError(InputError):
    """A package from one of the wheel's extras is not installed."""

    def __init__(self, package: str, *, extra: str) -> None:
        super().__init__(
            f"This needs {package}, which is not installed.",
            hint=f"Install the {extra} extra: {install_line(extra, package=package)}",
        )
        # `import batchyard.cdk` ends in a traceback, which shows notes and not hints.
        self.add_note(f"Hint: {self.hint}")
        self.package = package
        self.extra = extra
