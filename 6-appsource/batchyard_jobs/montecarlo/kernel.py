"""The compiled inner loop. It is one file because Numba's cache watches one file per function.

A path's random numbers depend only on the seed and the path's number, and its arithmetic is
done in one fixed order with no fast-math. So a path's loss is the same to the last bit however
the paths are split, and whatever the processor's vector width.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
Kernel = Callable[..., Any]

# Asset columns are padded to a multiple of this, so that loops over them are whole vectors.
LANES = 8
# Paths in a block. Its returns stay in the processor's cache.
_BLOCK = 64

_u32, _u64, _f32 = np.uint32, np.uint64, np.float32
_inlined: Callable[[Kernel], Kernel] = njit(inline="always", error_model="numpy")


def _compiled(function: Kernel) -> Kernel:
    compiled = njit(nogil=True, error_model="numpy")(function)
    # With no folder that it may write to, Numba compiles at each start.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Kernel, compiled)


@_inlined
def philox(c0: Any, c1: Any, c2: Any, c3: Any, k0: Any, k1: Any) -> tuple[Any, Any, Any, Any]:
    """Philox4x32-10 (Salmon et al., 2011): four random words from a counter and a key."""
    for _ in range(10):
        first = _u64(0xD2511F53) * _u64(c0)
        second = _u64(0xCD9E8D57) * _u64(c2)
        c0, c2 = _u32((second >> _u64(32)) ^ c1 ^ k0), _u32((first >> _u64(32)) ^ c3 ^ k1)
        c1, c3 = _u32(second), _u32(first)
        k0, k1 = _u32(k0 + _u32(0x9E3779B9)), _u32(k1 + _u32(0xBB67AE85))
    return c0, c1, c2, c3


@intrinsic  # type: ignore[untyped-decorator]
def _float_from_bits(_context: Any, _bits: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(types.float32))

    return types.float32(types.int32), generate


@_inlined
def expm1(x: Any) -> Any:
    """exp(x) - 1 in float32, as a polynomial: a call to the C library would not vectorise."""
    x = min(max(x, _f32(-80)), _f32(80))
    doublings = np.floor(x * _f32(1.4426950408889634) + _f32(0.5))
    # ln 2 in two parts, of which the first multiplies exactly.
    r = (x - doublings * _f32(0.693359375)) + doublings * _f32(2.1219444005469057e-4)
    series = _f32(1 / 720) + r * _f32(1 / 5040)
    series = _f32(1 / 24) + r * (_f32(1 / 120) + r * series)
    series = r + r * r * (_f32(1 / 2) + r * (_f32(1 / 6) + r * series))
    scale = _float_from_bits(np.int32((np.int32(doublings) + 127) << 23))
    return scale * series + (scale - _f32(1))


@_compiled
def draw_days(
    paths: NDArray[np.uint64], seed: Any, day_count: int, days: NDArray[np.uint32]
) -> None:
    """Fill `days[step, i]` for `paths[i]`. One counter, (path, step // 4), gives four steps."""
    k0, k1, count = _u32(seed), _u32(seed >> _u64(32)), _u64(day_count)
    for group in range(len(days) // 4):
        first, second = days[4 * group], days[4 * group + 1]
        third, fourth = days[4 * group + 2], days[4 * group + 3]
        for i in range(len(paths)):
            low, high = _u32(paths[i]), _u32(paths[i] >> _u64(32))
            w0, w1, w2, w3 = philox(low, high, _u32(group), _u32(0), k0, k1)
            first[i] = (_u64(w0) * count) >> _u64(32)
            second[i] = (_u64(w1) * count) >> _u64(32)
            third[i] = (_u64(w2) * count) >> _u64(32)
            fourth[i] = (_u64(w3) * count) >> _u64(32)


@_compiled
def simple_returns(
    paths: NDArray[np.uint64],
    seed: Any,
    horizon: int,
    shocks: F32,
    growth: F32,
    volatility: F32,
    returns: F32,
) -> None:
    """Fill `returns[i, asset]` with the asset's return over the horizon on `paths[i]`.

    The log return is v (z1 + g1 (z2 + g2 (...))), which from the last day backwards is one
    multiplication and one addition for each asset and day.
    """
    assets = shocks.shape[1]
    days = np.empty(((horizon + 3) // 4 * 4, len(paths)), np.uint32)
    draw_days(paths, seed, len(shocks), days)
    for i in range(len(paths)):
        total = returns[i]
        last = shocks[days[horizon - 1, i]]
        for asset in range(assets):
            total[asset] = last[asset]
        for step in range(horizon - 2, -1, -1):
            shock, factor = shocks[days[step, i]], growth[days[step, i]]
            for asset in range(assets):
                total[asset] = shock[asset] + factor[asset] * total[asset]
        for asset in range(assets):
            total[asset] *= volatility[asset]
    flat = returns.reshape(-1)
    for cell in range(len(paths) * assets):
        flat[cell] = expm1(flat[cell])


@_compiled
def portfolio_losses(
    first_path: int,
    seed: Any,
    horizon: int,
    shocks: F32,
    growth: F32,
    volatility: F32,
    values: F64,
    losses: F64,
) -> None:
    """Fill `losses` for the paths from `first_path` on. Money is summed in float64."""
    assets = shocks.shape[1]
    returns = np.empty((_BLOCK, assets), np.float32)
    paths = np.empty(_BLOCK, np.uint64)
    for start in range(0, len(losses), _BLOCK):
        for i in range(_BLOCK):
            paths[i] = first_path + start + i
        simple_returns(paths, seed, horizon, shocks, growth, volatility, returns)
        for i in range(min(_BLOCK, len(losses) - start)):
            row = returns[i]
            # Four sums, so that the additions do not wait for one another.
            a = b = c = d = 0.0
            for asset in range(0, assets, 4):
                a += values[asset] * row[asset]
                b += values[asset + 1] * row[asset + 1]
                c += values[asset + 2] * row[asset + 2]
                d += values[asset + 3] * row[asset + 3]
            losses[start + i] = 0.0 - ((a + b) + (c + d))
