"""Python's cycle collector, set for a program that imports large libraries and soon ends."""

import atexit
import gc

# At the default of 700, importing TensorFlow or Numba walks all of their objects again and again.
_NEW_OBJECTS_PER_COLLECTION = 50_000


def collect_less_often() -> None:
    """For a program's entry point. A library must leave its host's collector alone."""
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    # The last collection would only free what the system is about to take back.
    atexit.register(gc.freeze)
