"""Features of two-sample tests."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from feature import Columns, feature
from numpy.random import Generator

if TYPE_CHECKING:
    pass


def batches(rng: Generator, n: int) -> Columns:
    return {"batch": np.arange(2 * n) % 2} | {f"x{j}": rng.normal(size=2 * n) for j in range(5)}


@feature(200, batches, "hyppo", "data: {path: data.csv, split_by: batch}\nmodel: {type: mmd}")
def drift(d: Columns) -> float:
    """One kernel and a chi-squared approximation, where gradfit relabels under many kernels and names the columns."""
    from hyppo.ksample import MMD

    x = np.column_stack([column for name, column in d.items() if name != "batch"])
    return MMD().test(x[d["batch"] == 0], x[d["batch"] == 1]).pvalue
