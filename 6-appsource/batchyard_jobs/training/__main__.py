"""The training job's container: `python -m batchyard_jobs.training --run ID`."""

import argparse
import sys

from batchyard_jobs.entrypoint import add_store_option, log, run_job
from batchyard_jobs.store import DATA_VARIABLE, RESULTS_VARIABLE, Store
from batchyard_jobs.training.digits import read_digits
from batchyard_jobs.training.run import MODEL, TrainingRun
from batchyard_jobs.training.settings import TrainingSettings


def work(options: argparse.Namespace) -> None:
    settings = TrainingSettings(epochs=options.epochs, seed=options.seed)
    run = TrainingRun(Store(options.results), options.run)
    if run.is_finished:
        log(f"The run {run.id} is already stored")
    else:
        run.train(read_digits(Store(options.data)), settings, log)
    metrics = run.metrics()
    accuracy, examples = metrics["test_accuracy"], metrics["test_examples"]
    log(f"Test accuracy: {accuracy:.1%} on {examples:,} unseen digits")
    log(f"Model: {run.store.locate(MODEL)}")
    # Scripts written for Google's HPC blueprint look for these words on the last line.
    log("Training finished. Model saved")


def main() -> int:
    defaults = TrainingSettings()
    parser = argparse.ArgumentParser(prog="python -m batchyard_jobs.training")
    add_store_option(parser, "--data", DATA_VARIABLE)
    add_store_option(parser, "--results", RESULTS_VARIABLE)
    parser.add_argument("--run", required=True, help="names the folder of the results")
    parser.add_argument("--epochs", type=int, default=defaults.epochs)
    parser.add_argument("--seed", type=int, default=defaults.seed)
    options = parser.parse_args()
    return run_job(lambda: work(options))


if __name__ == "__main__":
    sys.exit(main())
