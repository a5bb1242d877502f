"""The kernels' models in NumPy and in JAX: float32, in blocks, and with the same shortcuts."""

import numpy as np

from batchyard_jobs.montecarlo.models.fhs import FhsModel


def in_float32(*arrays):
    return [np.asarray(array, np.float32) for array in arrays]


def with_numpy(model, values, horizon, block):
    """A function from a number of paths, a multiple of `block`, to their losses."""
    generator = np.random.Generator(np.random.SFC64(0))
    total, drawn = np.empty((2, block, len(values)), np.float32)
    if isinstance(model, FhsModel):
        shocks, growth = in_float32(model.shocks * model.volatility, model.growth)

        def fill_log_returns():
            last, *earlier = generator.integers(len(shocks), size=(horizon, block))
            shocks.take(last, 0, total, "clip")
            for days in earlier:
                np.multiply(total, growth.take(days, 0, drawn, "clip"), out=total)
                np.add(total, shocks.take(days, 0, drawn, "clip"), out=total)
            np.minimum(total, np.float32(model.log_return_cap), out=total)
    else:
        factor, caps = in_float32(model.factor, model.log_return_caps(horizon))

        def fill_log_returns():
            np.matmul(generator.standard_normal(dtype=np.float32, out=drawn), factor, out=total)
            gammas = generator.standard_gamma(model.dof / 2, (horizon, block), np.float32)
            scales = np.sqrt(((model.dof / 2 - 1) / gammas).sum(axis=0))
            np.minimum(np.multiply(total, scales[:, None], out=total), caps, out=total)

    [short] = in_float32(-values)

    def simulate(paths):
        losses = np.empty(paths)
        for start in range(0, paths, block):
            fill_log_returns()
            losses[start : start + block] = np.expm1(total, out=total) @ short
        return losses

    return simulate


def with_jax(model, values, horizon, block):
    import jax
    import jax.numpy as jnp

    if isinstance(model, FhsModel):
        shocks, growth = map(jnp.asarray, in_float32(model.shocks * model.volatility, model.growth))

        def log_returns(key):
            last, *earlier = jax.random.randint(key, (horizon, block), 0, len(shocks))
            total = shocks[last]
            for days in earlier:
                total = shocks[days] + growth[days] * total
            return total
    else:
        factor, caps = in_float32(model.factor, model.log_return_caps(horizon))

        def log_returns(key):
            first, second = jax.random.split(key)
            # Summed squares suit only a whole `dof`, and are far quicker than jax.random.gamma.
            parts = jax.random.normal(first, (int(model.dof), horizon, block))
            scales = jnp.sqrt(((model.dof - 2) / (parts**2).sum(axis=0)).sum(axis=0))
            normals = jax.random.normal(second, (block, len(factor)))
            return jnp.minimum(normals @ factor * scales[:, None], caps)

    [short] = in_float32(-values)
    blocks = jax.jit(lambda keys: jax.lax.map(lambda k: jnp.expm1(log_returns(k)) @ short, keys))

    def simulate(paths):
        keys = jax.random.split(jax.random.key(0), paths // block)
        return np.asarray(blocks(keys), float).ravel()

    return simulate
