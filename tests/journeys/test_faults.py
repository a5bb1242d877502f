"""Both workloads, while parts of them and of the platform are killed at random.

Each round has its own seed. `make test-faults` runs 20 rounds.
"""

import os
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

from batchyard.datasets.samples import sample_digits
from batchyard.workloads.risk import load_inputs, run_in_process, submit_risk
from batchyard.workloads.training import submit_training
from batchyard_jobs.montecarlo.settings import RunSettings
from batchyard_jobs.store import Store
from batchyard_jobs.training.checkpoint import CHECKPOINT
from batchyard_jobs.training.digits import DIGITS_KEY, Split, decode_digits, encode_digits
from batchyard_jobs.training.settings import TrainingSettings
from support.commands import PATIENCE_SECONDS, eventually
from support.local_platform import TEAM_A, TEAM_B
from support.market import write_prices

ROUNDS = int(os.environ.get("FAULT_ROUNDS", "3"))
VICTIMS = ["shard", "kueue", "node", "kube-apiserver", "trainer"]
RISK = RunSettings(paths=600_000, shards=6, seed=11)
TRAINING = TrainingSettings(epochs=30, seed=11)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return load_inputs([write_prices(tmp_path_factory.mktemp("prices") / "prices.csv")])


@pytest.fixture(scope="module")
def undisturbed(platform, inputs, tmp_path_factory):
    digits = decode_digits(sample_digits(), source="the sample")
    few = Split(digits.train.images[:640], digits.train.labels[:640])
    trainers = platform.client(TEAM_A).team
    trainers.data_store.write(DIGITS_KEY, encode_digits(few, digits.test))
    risk = run_in_process(inputs, RISK, results=Store(tmp_path_factory.mktemp("risk")))
    return risk, submit_training(TRAINING, trainers, accelerator="t4").wait()


def victims_of(number, chance):
    """Each kind in turn, so that three rounds kill all of them, and one more by chance."""
    victims = [VICTIMS[(2 * number + step) % len(VICTIMS)] for step in range(2)]
    victims.append(chance.choice([name for name in VICTIMS if name not in victims]))
    chance.shuffle(victims)
    return victims


def kill(platform, victim, run, chance):
    """Tells whether there was still something to kill."""
    if victim not in ("shard", "trainer"):
        platform.kill(victim)
        return True
    module = "batchyard_jobs." + ("montecarlo" if victim == "shard" else "training")
    eventually(lambda: run.done() or platform.processes_with(module), f"a {victim} runs")
    with suppress(IndexError, psutil.NoSuchProcess):
        chance.choice(platform.processes_with(module)).kill()
        return True
    return False


def stored_shards(run):
    return {file: file.stat().st_ino for file in Path(run.store.locate()).glob("shards/*.parquet")}


def losses(result):
    files = sorted(Path(result["location"]).glob("shards/*.parquet"))
    return np.concatenate([pq.read_table(file)["loss"].to_numpy() for file in files])


def weights(result):
    with np.load(Path(result["location"], CHECKPOINT)) as file:
        return [file[name].tobytes() for name in file if name != "about"]


def repeated(job, pattern):
    """What more than one pod says that it has done."""
    done = Counter(re.findall(pattern, "\n".join(job.logs())))
    assert done
    return [step for step, count in done.items() if count > 1]


@pytest.mark.parametrize("number", range(ROUNDS))
def test_no_result_is_lost_doubled_or_changed(platform, inputs, undisturbed, number):
    chance = random.Random(number)
    platform.wait_until_it_takes_jobs()
    platform.remove_jobs()
    runs_before = set(platform.layout.stores.glob("*/results/*/*"))
    training = submit_training(TRAINING, platform.client(TEAM_A).team, accelerator="t4")
    eventually(lambda: training.store.exists(CHECKPOINT), "training is under way")
    risk = submit_risk(inputs, RISK, platform.client(TEAM_B).team, parallelism=2)
    eventually(lambda: risk.job.status().running, "the risk run is under way")

    with ThreadPoolExecutor() as pool:
        waits = [pool.submit(run.wait, timeout=PATIENCE_SECONDS) for run in (risk, training)]
        first_stored, in_flight = {}, []
        for victim in victims_of(number, chance):
            time.sleep(chance.uniform(0, 1.5))
            first_stored = stored_shards(risk) | first_stored
            running = sum(not wait.done() for wait in waits)
            if kill(platform, victim, waits[victim == "trainer"], chance):
                in_flight.append(running)
                print(f"Round {number}: killed {victim}, with {running} of the 2 runs under way")
        results = [wait.result() for wait in waits]
    assert any(in_flight)
    platform.wait_until_it_takes_jobs()

    for figure in ("measures", "components", "mean_loss", "paths"):
        assert results[0][figure] == undisturbed[0][figure]
    assert np.array_equal(losses(results[0]), losses(undisturbed[0]))
    assert first_stored.items() <= stored_shards(risk).items()
    assert repeated(risk.job, r"Shard (\d+) of") == []

    for figure in ("history", "test_accuracy", "test_loss"):
        assert results[1][figure] == undisturbed[1][figure]
    assert weights(results[1]) == weights(undisturbed[1])
    assert repeated(training.job, r"Epoch (\d+) of") == []

    new_runs = set(platform.layout.stores.glob("*/results/*/*")) - runs_before
    assert new_runs == {Path(result["location"]) for result in results}
