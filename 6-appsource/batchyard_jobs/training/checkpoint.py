"""All that training needs to go on after an epoch, in one object that is replaced whole."""

import io
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from batchyard_jobs import limits
from batchyard_jobs.errors import InputError
from batchyard_jobs.nesting import from_json
from batchyard_jobs.store import Store
from batchyard_jobs.training.npz import arrays_in

FORMAT_VERSION = 1
CHECKPOINT = "checkpoint.npz"


@dataclass(frozen=True)
class Checkpoint:
    # The settings, and the hash of the data.
    origin: dict[str, Any]
    # One entry for each finished epoch.
    history: list[dict[str, float]]
    seconds: float
    # The weights, the random generators' states and the optimizer's.
    variables: list[NDArray[Any]]

    def save(self, store: Store) -> None:
        about = {
            "format_version": FORMAT_VERSION,
            "origin": self.origin,
            "history": self.history,
            "seconds": self.seconds,
        }
        file = io.BytesIO()
        np.savez(file, *self.variables, about=json.dumps(about))
        store.write(CHECKPOINT, file.getvalue())

    @classmethod
    def latest(cls, store: Store, origin: dict[str, Any]) -> "Checkpoint":
        """The stored one, or else that of a run which has not begun."""
        if not store.exists(CHECKPOINT):
            return cls(origin, [], 0.0, [])
        place, content = store.locate(CHECKPOINT), store.read(CHECKPOINT, limits.CHECKPOINT)
        try:
            with arrays_in(content, place, limits.CHECKPOINT) as file:
                limits.CHECKPOINT.require_zip(file.zip.infolist() if file.zip else [], place)
                about = from_json(str(file["about"]), place)
                store.require_known_format(CHECKPOINT, about, format_version=FORMAT_VERSION)
                variables = [file[f"arr_{number}"] for number in range(len(file) - 1)]
            stored = cls(dict(about["origin"]), about["history"], about["seconds"], variables)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{place} is damaged, or batchyard did not write it.",
                hint="Restore it, or move it away to train from the first epoch.",
            ) from error
        if changed := [key for key, value in origin.items() if stored.origin.get(key) != value]:
            raise InputError(
                f"{place} was made with another {' and '.join(changed)}.",
                hint="Use the data and settings that the run began with, or start a new run.",
            )
        return stored
