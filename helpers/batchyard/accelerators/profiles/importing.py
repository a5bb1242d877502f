"""A workload in MongoDB: its files under Omniperf's names, and a summary for the dashboard."""

import hashlib
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from batchyard.accelerators.profiles.analysis import Figures, analyze
from batchyard.accelerators.profiles.mongo import Mongo, put
from batchyard.accelerators.profiles.workload import Workload
from batchyard.reporting.progress import SILENT, Progress
from batchyard_jobs.errors import InputError

REGISTRY = "workload_names"
_LONGEST_TEAM = 13
_LONGEST_DATABASE = 63
# A document holds 16 MB.
_SUMMARIZED_KERNELS = 500
_BATCH_ROWS = 500
_WHOLE = re.compile(r"-?[0-9]{1,19}")
_FRACTION = re.compile(r"-?[0-9]+(\.[0-9]*|(\.[0-9]*)?[eE][-+]?[0-9]{1,2})")


class Import:
    """Reads every file when it is made, so that a bad one leaves the server as it was."""

    def __init__(self, workload: Workload, *, team: str, name: str | None = None) -> None:
        self._workload = workload
        self._analysis = analyze(workload)
        model = self._analysis["device"]["model"]
        self.database = _database_name(team, name or self._analysis["workload"], model)
        digest = hashlib.sha256()
        self._sizes: dict[str, int] = {}
        for table in sorted(workload.tables):
            for row in workload.rows(table):
                digest.update(repr((table, row)).encode())
                self._sizes[table] = self._sizes.get(table, 0) + 1
        self._digest = digest.hexdigest()

    def into(self, mongo: Mongo, *, replace: bool = False, progress: Progress = SILENT) -> Figures:
        names, summaries = mongo[REGISTRY]["names"], mongo[REGISTRY]["summaries"]
        entry, key = {"name": self.database}, {"_id": self.database}
        is_known = names.find_one(entry) is not None
        if is_known and not replace and not summaries.find_one(key | {"sha256": self._digest}):
            raise InputError(
                f"The database {self.database} holds another run.",
                hint="Keep both with --name NAME, or overwrite it with --replace.",
            )
        # Until the rows are all there, the workload is not listed.
        names.delete_many(entry)
        summaries.delete_one(key)
        with progress.step(f"Importing into {self.database}"):
            self._write_rows(mongo, progress)
        kernels = self._analysis["kernels"][:_SUMMARIZED_KERNELS]
        summary = self._analysis | {"kernels": kernels, "sha256": self._digest}
        summaries.replace_one(key, summary, upsert=True)
        names.replace_one(entry, entry, upsert=True)
        return {
            "database": self.database,
            "collections": self._sizes,
            "replaced": is_known,
            "warnings": self._analysis["warnings"],
        }

    def _write_rows(self, mongo: Mongo, progress: Progress) -> None:
        """A row's number is its id, so no second import can add it again."""
        database, done = mongo[self.database], 0
        for stale in set(database.list_collection_names()) - self._sizes.keys():
            database.drop_collection(stale)
        for table, size in self._sizes.items():
            database[table].delete_many({"_id": {"$not": {"$lt": size}}})
            documents = self._documents(table)
            while batch := list(islice(documents, _BATCH_ROWS)):
                put(database[table], batch)
                progress.count(done := done + len(batch), sum(self._sizes.values()))

    def _documents(self, table: str) -> Iterator[dict[str, Any]]:
        for index, row in enumerate(self._workload.rows(table)):
            cells = {column: _typed(text) for column, text in row.items()}
            yield cells | {"_id": index, "index": index}


def _typed(text: str) -> int | float | str | None:
    if _WHOLE.fullmatch(text) and abs(int(text)) < 2**63:
        return int(text)
    return float(text) if _FRACTION.fullmatch(text) else text or None


def _database_name(team: str, workload: str, model: str) -> str:
    if not re.fullmatch(rf"[\w-]{{1,{_LONGEST_TEAM}}}", team, re.ASCII):
        raise InputError(
            f"{team!r} cannot be the team in a database's name.",
            hint=f"Use at most {_LONGEST_TEAM} letters, digits, - and _, as Omniperf does.",
        )
    name = re.sub(r"[^\w-]", "_", f"omniperf_{team}_{workload}_{model}", flags=re.ASCII)
    if not workload or len(name) > _LONGEST_DATABASE:
        problem = f"is over {_LONGEST_DATABASE} characters" if workload else "names no workload"
        raise InputError(f"The database {name} {problem}.", hint="Give a short --name.")
    return name
