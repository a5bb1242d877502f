"""Sums a number over all nodes, with JAX. docs/own-code.md shows how to run it."""

import os

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def sum_over_nodes(own: float) -> float:
    devices = NamedSharding(Mesh(jax.devices(), "devices"), PartitionSpec("devices"))
    share = np.full(jax.local_device_count(), own / jax.local_device_count())
    return float(jax.jit(jax.numpy.sum)(jax.make_array_from_process_local_data(devices, share)))


def join() -> int:
    """Gives this node's rank. JAX reads the coordinator's address from its own variable."""
    rank = int(os.environ["NODE_RANK"])
    jax.distributed.initialize(num_processes=int(os.environ["NNODES"]), process_id=rank)
    return rank


if __name__ == "__main__":
    print("The ranks add up to", sum_over_nodes(join()))
