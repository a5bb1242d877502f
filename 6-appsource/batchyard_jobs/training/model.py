"""The network and its training. The only module that imports TensorFlow."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from batchyard_jobs.training.digits import CLASSES, SIDE, Split
from batchyard_jobs.training.settings import TrainingSettings

_BATCH_PER_DEVICE = 64
_LEARNING_RATE = 3e-3


@dataclass(frozen=True)
class Devices:
    # Empty when there is only the CPU.
    gpu_names: list[str]
    strategy: Any


def find_devices() -> Devices:
    gpus = tf.config.list_physical_devices("GPU")
    details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus]
    strategy = tf.distribute.MirroredStrategy() if len(gpus) > 1 else tf.distribute.get_strategy()
    return Devices([detail.get("device_name", "unknown") for detail in details], strategy)


def fit(
    train: Split,
    settings: TrainingSettings,
    *,
    strategy: Any,
    file: Path,
    on_epoch: Callable[[int, dict[str, float]], None],
) -> None:
    """Train a model, and save it to `file`."""
    keras.utils.set_random_seed(settings.seed)
    batch_size = _BATCH_PER_DEVICE * strategy.num_replicas_in_sync
    batches = (
        tf.data.Dataset.from_tensor_slices((train.images.astype(np.float32), train.labels))
        .shuffle(len(train.labels), seed=settings.seed)
        .batch(batch_size)
    )
    with strategy.scope():
        model = _network()
        schedule = keras.optimizers.schedules.CosineDecay(
            _LEARNING_RATE, decay_steps=settings.epochs * len(batches)
        )
        model.compile(
            keras.optimizers.Adam(schedule), "sparse_categorical_crossentropy", metrics=["accuracy"]
        )
    report = keras.callbacks.LambdaCallback(on_epoch_end=lambda e, logs: on_epoch(e + 1, logs))
    model.fit(batches, epochs=settings.epochs, shuffle=False, verbose=0, callbacks=[report])
    model.save(file)


def score(file: Path, test: Split) -> dict[str, float]:
    """The saved model's `accuracy` and `loss`, so that the figures are those of the file."""
    model = keras.saving.load_model(file)
    scores = model.evaluate(test.images, test.labels, batch_size=500, verbose=0, return_dict=True)
    return {name: float(value) for name, value in scores.items()}


def _network() -> Any:
    layers = keras.layers
    return keras.Sequential(
        [
            # Scaling is inside the model, so that its users pass raw pixels.
            keras.Input((SIDE, SIDE)),
            layers.Reshape((SIDE, SIDE, 1)),
            layers.Rescaling(1 / 255),
            layers.Conv2D(16, 5, activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dropout(0.3),
            layers.Dense(128, activation="relu"),
            layers.Dropout(0.3),
            layers.Dense(CLASSES, activation="softmax"),
        ],
        name="mnist",
    )
