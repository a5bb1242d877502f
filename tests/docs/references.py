"""`make docs`: writes the pages that come from the source."""

from batchyard_jobs.store.atomic import write_atomically
from docs.command_reference import command_reference
from docs.variable_reference import variable_reference
from support import REPOSITORY

GENERATED = {
    "docs/reference/commands.md": command_reference,
    "docs/reference/variables.md": variable_reference,
}

if __name__ == "__main__":
    for name, generate in GENERATED.items():
        write_atomically(REPOSITORY / name, generate())
