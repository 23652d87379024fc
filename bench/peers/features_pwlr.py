"""Features of piecewise linear regression."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from feature import Columns, feature
from numpy.random import Generator

if TYPE_CHECKING:
    pass


def bends(rng: Generator, n: int) -> Columns:
    x = np.sort(rng.uniform(0, 10, n))
    return {"x": x, "y": np.interp(x, [0, 3, 7, 10], [0, 6, 5, 9]) + 0.3 * rng.normal(size=n)}


@feature(200, bends, "piecewise-regression", "data: {path: data.csv, x: x, y: y}\nmodel: {type: pwlr, segments: 3}")
def breaks(d: Columns) -> float:
    """Muggeo's method from good starts, with none of its restarts."""
    from piecewise_regression import Fit

    return Fit(d["x"], d["y"], start_values=[3.3, 6.7], n_boot=0).get_results()["rss"] or np.nan
