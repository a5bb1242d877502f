"""The command line parses its numbers. A notebook may pass anything."""

import json
import math
from dataclasses import asdict
from functools import partial

import numpy as np
import pytest

from batchyard import InputError, JobRequest
from batchyard.market.download.settings import DownloadSettings
from batchyard_jobs.montecarlo.settings import RunSettings
from batchyard_jobs.training.settings import TrainingSettings

REQUEST = partial(JobRequest, command=["true"])
COUNTS = [
    *((REQUEST, name) for name in ("completions", "parallelism", "retries", "ttl")),
    *((RunSettings, name) for name in ("horizon", "seed", "shards")),
    *((TrainingSettings, name) for name in ("epochs", "seed")),
    (DownloadSettings, "workers"),
]


@pytest.mark.parametrize(("kind", "name"), COUNTS)
def test_a_count_is_whole_or_refused(kind, name):
    for value in (3.0, np.int64(3)):
        assert json.dumps(asdict(kind(**{name: value}))[name]) == "3"
    for value, problem in (
        ("3", "'3'` is not a number"),
        (2.5, "2.5` is not a whole number"),
        (-1, "-1` is out of range"),
        (math.nan, "nan` is out of range"),
    ):
        with pytest.raises(InputError, match=f"`{name}={problem}"):
            kind(**{name: value})


def test_a_million_paths_may_be_written_1e6():
    assert RunSettings(paths=1e6).paths_of(0) == range(1_000_000)


@pytest.mark.parametrize("settings", [{"confidences": ["0.99"]}, {"model": "t", "dof": "many"}])
def test_text_is_no_fraction(settings):
    with pytest.raises(InputError, match="is not a number"):
        RunSettings(**settings)
