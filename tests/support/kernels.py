"""The kernels' parts, callable on arrays, and the models in plain float64."""

import numpy as np
from numba import njit

from batchyard_jobs.montecarlo.kernels import functions, generator
from batchyard_jobs.montecarlo.kernels.memory import padded
from batchyard_jobs.montecarlo.kernels.vectors import REGISTER, load, store

ONES = 0xFFFFFFFF


def on_arrays(function):
    """`function` takes two vectors and a number, and gives two float32 vectors."""
    function = njit(function)

    @njit
    def loop(left, right, number, first, second):
        for at in range(0, len(left), REGISTER):
            a, b = function(load(left, at, REGISTER), load(right, at, REGISTER), number)
            store(first, at, a)
            store(second, at, b)

    def call(left, right, number=0.0):
        whole = padded(left, REGISTER), padded(right, REGISTER)
        results = np.empty((2, len(whole[0])), np.float32)
        loop(*whole, number, *results)
        return results[:, : len(left)].astype(float)

    return call


expm1_and_log = on_arrays(lambda x, y, highest: (functions.expm1(x, highest), functions.log(y)))
normal_pairs = on_arrays(lambda radius, angle, _: generator.normal_pair(radius, angle))
chi_square_attempts = on_arrays(lambda z, word, dof: generator.chi_square_attempt(z, word, dof))


@njit
def _fill(words, paths, first_draw, stream, seed):
    generator.fill_words(words, paths, 0, first_draw, stream, seed)


def kernel_words(paths, seed, stream, count, first_draw=0):
    """`count` rows of words, with a column for each path."""
    whole = padded(np.asarray(paths, np.uint64), REGISTER)
    words = np.empty((-(-count // 4) * 4, len(whole)), np.uint32)
    _fill(words, whole, first_draw, stream, np.uint64(seed))
    return words[:count, : len(paths)]


def exact_uniform(words):
    return (words + 0.5) / 2**32


def exact_normal_pairs(radius_words, angle_words):
    radius = np.sqrt(-2 * np.log(exact_uniform(radius_words))) * (-1.0) ** (angle_words & 1)
    angle = np.ascontiguousarray(angle_words).view(np.int32) * (np.pi / 2**32)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)])


def plain_fhs(log_returns, values, paths, *, horizon, seed):
    """The model as its description reads: filter, centre, draw, rescale, update."""
    variance = (log_returns[:30] ** 2).mean(axis=0)
    shocks = []
    for day in log_returns:
        shocks.append(day / np.sqrt(variance))
        variance = 0.94 * variance + 0.06 * day**2
    shocks = np.array(shocks[-1000:])
    shocks -= shocks.mean(axis=0)
    total = 0
    for words in kernel_words(paths, seed, generator.DAYS, horizon):
        step = shocks[(words / 2**32 * len(shocks)).astype(int)] * np.sqrt(variance)
        total = total + step
        variance = 0.94 * variance + 0.06 * np.minimum(step**2, 16 * variance)
    return -np.expm1(np.minimum(total, np.log(10))) @ values


def plain_elliptical(model, values, paths, *, horizon, seed):
    draws = len(model.factor)
    words = kernel_words(paths, seed, generator.NORMALS, draws + draws % 2)
    normals = exact_normal_pairs(words[::2], words[1::2]).transpose(1, 0, 2).reshape(words.shape)
    variance = np.full(len(paths), horizon)
    if model.dof:
        variance = ((model.dof - 2) / _chi_squares(paths, seed, model.dof, horizon)).sum(axis=1)
    total = normals[:draws].T @ model.factor * np.sqrt(variance)[:, None]
    return -np.expm1(np.minimum(total, model.log_return_caps(horizon))) @ values


def _chi_squares(paths, seed, dof, count):
    """Each path's first `count`, by Marsaglia and Tsang's method."""
    words = kernel_words(paths, seed, generator.CHI_SQUARES, 4 * (count + 8))
    words = words.reshape(-1, 4, len(paths)).T
    normals = exact_normal_pairs(words[:, 0], words[:, 1]).transpose(1, 2, 0)
    uniforms = exact_uniform(words[:, 2:]).transpose(0, 2, 1)
    d = dof / 2 - 1 / 3
    cubes = np.maximum((1 + normals / np.sqrt(9 * d)) ** 3, 1e-300)
    accepted = np.log(uniforms) < normals**2 / 2 + d * (1 - cubes + np.log(cubes))
    return np.array([2 * d * row[kept][:count] for row, kept in zip(cubes, accepted, strict=True)])
