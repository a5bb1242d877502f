"""What the history's worst stretches would cost today's positions."""

from dataclasses import dataclass

import numpy as np

from batchyard_jobs.montecarlo.inputs import FILLED_SHARE, RiskInputs

REPLAYS = 5


@dataclass(frozen=True)
class Replay:
    # The closes at which the positions are taken and valued again.
    start: str
    end: str
    loss: float


def worst_windows(inputs: RiskInputs, horizon: int) -> list[Replay]:
    """Worst first. No two share a return, or one crash would fill the list."""
    if inputs.days is None:
        return []
    log_prices = np.cumsum(np.pad(inputs.log_returns, [(1, 0), (0, 0)]), axis=0)
    losses = inputs.valuation.losses(log_prices[horizon:] - log_prices[:-horizon])
    if inputs.filled is not None:
        # A stretch that was largely filled in is not history.
        filled = np.cumsum(np.pad(inputs.filled, (1, 0)))
        losses[((filled[horizon:] - filled[:-horizon]) / horizon).round(9) > FILLED_SHARE] = 0
    found: list[Replay] = []
    while len(found) < REPLAYS and losses.max(initial=0) > 0:
        worst = int(losses.argmax())
        start, end = inputs.days[[worst, worst + horizon]]
        found.append(Replay(str(start), str(end), float(losses[worst])))
        losses[max(worst - horizon + 1, 0) : worst + horizon] = 0
    return found
