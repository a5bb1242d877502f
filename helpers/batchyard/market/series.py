"""One ticker's daily closes."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

Days = NDArray[np.datetime64]
Prices = NDArray[np.float64]


@dataclass(eq=False)
class Series:
    ticker: str
    sources: list[str]
    # Ascending, with no day twice. Series share these three arrays, so none is changed in place.
    days: Days = field(default_factory=lambda: np.empty(0, "datetime64[D]"))
    # The closes that give the returns, and those that value shares. A raw one may be NaN.
    adjusted: Prices = field(default_factory=lambda: np.empty(0))
    raw: Prices = field(default_factory=lambda: np.empty(0))
    warnings: list[str] = field(default_factory=list)
    # As quoted, such as USD, or GBp for pence. None if nothing says.
    currency: str | None = None
    # The day of the download, if it has only adjusted closes, which then stand in for raw ones.
    adjusted_on: date | None = None
    # Source to the SHA-256 of its bytes.
    hashes: dict[str, str] = field(default_factory=dict)
    # The headings above `adjusted` and `raw`.
    column: str = ""
    raw_column: str = ""
    # With no `currency`: a sign in the cells that several currencies share, such as $.
    sign: str = ""
    # False if the ticker is the name of the file or the sheet.
    named_in_file: bool = True

    @property
    def has_prices(self) -> bool:
        return len(self.days) > 0

    def only(self, kept: NDArray[np.bool_]) -> "Series":
        if kept.all():
            return self
        return replace(self, days=self.days[kept], adjusted=self.adjusted[kept], raw=self.raw[kept])

    def index_on(self, days: Days | np.datetime64) -> Any:
        """Of the last close up to each day, or else of the first."""
        return (np.searchsorted(self.days, days, side="right") - 1).clip(min=0)
