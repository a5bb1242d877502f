"""A training run in a store: `model.keras`, and then `metrics.json`, which marks it as whole."""

import importlib.util
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from batchyard_jobs.devices import describe_devices, spoofed_devices
from batchyard_jobs.errors import MissingExtraError
from batchyard_jobs.store import Store
from batchyard_jobs.training.digits import Digits
from batchyard_jobs.training.settings import TrainingSettings

FORMAT_VERSION = 1
MODEL = "model.keras"
METRICS = "metrics.json"


def require_tensorflow() -> None:
    for package in ("tensorflow", "keras"):
        if importlib.util.find_spec(package) is None:
            raise MissingExtraError(package, extra="training")


class TrainingRun:
    def __init__(self, results: Store, run_id: str) -> None:
        self.id = run_id
        self.store = results.within(f"training/{run_id}")

    @property
    def is_finished(self) -> bool:
        return self.store.exists(METRICS)

    def metrics(self) -> dict[str, Any]:
        return self.store.read_document(METRICS, format_version=FORMAT_VERSION)

    def train(self, digits: Digits, settings: TrainingSettings, log: Callable[[str], None]) -> None:
        require_tensorflow()
        os.environ["KERAS_BACKEND"] = "tensorflow"
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
        from batchyard_jobs.training import model

        devices = model.find_devices()
        log(f"Device: {describe_devices(devices.gpu_names, spoofed_devices())}")
        log(f"Training on {len(digits.train.labels):,} digits")
        history = []

        def on_epoch(epoch: int, scores: dict[str, float]) -> None:
            loss, accuracy = float(scores["loss"]), float(scores["accuracy"])
            history.append({"epoch": epoch, "loss": loss, "accuracy": accuracy})
            log(f"Epoch {epoch} of {settings.epochs}: loss {loss:.4f}, accuracy {accuracy:.1%}")

        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, MODEL)
            started = time.perf_counter()
            model.fit(
                digits.train, settings, strategy=devices.strategy, file=file, on_epoch=on_epoch
            )
            seconds = time.perf_counter() - started
            scores = model.score(file, digits.test)
            self.store.write(MODEL, file.read_bytes())
        metrics = {
            "run_id": self.id,
            **asdict(settings),
            "test_accuracy": scores["accuracy"],
            "test_loss": scores["loss"],
            "train_examples": len(digits.train.labels),
            "test_examples": len(digits.test.labels),
            "data_sha256": digits.sha256,
            "device": "GPU" if devices.gpu_names else "CPU",
            "gpus": devices.gpu_names,
            "spoofed_devices": spoofed_devices(),
            "train_seconds": seconds,
            "history": history,
        }
        self.store.write_document(METRICS, metrics, format_version=FORMAT_VERSION)
