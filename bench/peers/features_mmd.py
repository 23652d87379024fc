"""Features of two-sample tests."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from feature import FEATURES, Columns, feature, pandas
from numpy.random import Generator


def batches(rng: Generator, n: int) -> Columns:
    return {"batch": np.arange(2 * n) % 2} | {f"x{j}": rng.normal(size=2 * n) for j in range(5)}


def measured(d: Columns) -> np.ndarray:
    return np.column_stack([column for name, column in d.items() if name.startswith("x")])


SPLIT = "data: {path: data.csv, split_by: batch}\nmodel: {type: mmd}"


@feature(200, batches, "hyppo", SPLIT)
def drift(d: Columns) -> float:
    """One kernel and a chi-squared approximation, where gradfit relabels under many kernels and names the columns."""
    from hyppo.ksample import MMD

    x = measured(d)
    return MMD().test(x[d["batch"] == 0], x[d["batch"] == 1]).pvalue


def weeks(rng: Generator, windows: int) -> Columns:
    """Week 0 is the reference, and the last week has drifted."""
    week = np.repeat(np.arange(windows + 1), [400] + windows * [200])
    x = {f"x{j}": rng.normal(size=len(week)) + (j == 0) * (week == windows) for j in range(5)}
    return {"batch": np.minimum(week, 1), "week": week} | x


@feature(3, weeks, "hyppo", "data: {path: 0.csv, versus: 1.csv, group_by: week}\nmodel: {type: mmd}")
def windows(d: Columns) -> float:
    from hyppo.ksample import MMD
    from statsmodels.stats.multitest import multipletests

    x, week = measured(d), d["week"]
    p_values = [MMD().test(x[week == 0], x[week == w]).pvalue for w in np.unique(week)[1:]]
    return multipletests(p_values, method="holm")[0].sum()


def write_each_batch(write: Callable[[Path], None], folder: Path) -> None:
    """train takes the reference and the windows from two files."""
    write(folder)
    for batch, rows in pandas().read_csv(folder / "data.csv").groupby("batch"):
        rows.drop(columns="batch").to_csv(folder / f"{batch}.csv", index=False)


for job in "feature_windows_3", "feature_windows_30":
    FEATURES[job] = FEATURES[job]._replace(write=partial(write_each_batch, FEATURES[job].write))


def orders(rng: Generator, n: int) -> Columns:
    d = batches(rng, n)
    d["x0"][rng.uniform(size=2 * n) < 0.05 + 0.15 * d["batch"]] = np.nan
    return d | {name: rng.choice(list("abcdefgh"), 2 * n) for name in ("country", "channel")}


@feature(100, orders, "hyppo", SPLIT)
def mixed_table(d: Columns) -> float:
    """Text and missing values: hyppo on the encoded rows, and SciPy for each column's test and effect."""
    from hyppo.ksample import MMD
    from scipy import stats

    table, first = pandas().DataFrame(d).drop(columns="batch"), d["batch"] == 0
    for name, column in table.items():
        if name.startswith("x"):
            parts = column[first].dropna(), column[~first].dropna()
            stats.ks_2samp(*parts, method="asymp"), stats.wasserstein_distance(*parts)
        else:
            stats.chi2_contingency(pandas().crosstab(first, column))
    x = pandas().get_dummies(table.assign(missing=table.x0.isna()).fillna(0)).to_numpy(float)
    return MMD().test(x[first], x[~first]).pvalue


def relabel_groups(d: Columns, group: np.ndarray) -> float:
    """No package relabels whole groups, so this is NumPy: one RBF kernel on the rows, and one on each column."""
    from scipy.spatial.distance import pdist, squareform

    order = np.argsort(group, kind="stable")
    x = measured(d)[order]
    x = (x - x.mean(0)) / x.std(0)
    _, starts, sizes = np.unique(group[order], return_index=True, return_counts=True)
    signs = np.tile(1.0 - 2 * d["batch"][order][starts], (1000, 1))
    signs[1:] = np.random.default_rng(0).permuted(signs[1:], axis=1)
    p_values = []
    for columns in x, *x.T[:, :, None]:
        squares = pdist(columns, "sqeuclidean")
        kernel = squareform(np.exp(-squares / (2 * np.median(squares))))
        means = np.add.reduceat(np.add.reduceat(kernel, starts, axis=1), starts) / np.outer(sizes, sizes)
        np.fill_diagonal(means, 0)
        statistics = ((signs @ means) * signs).sum(1)
        p_values.append(np.mean(statistics >= statistics[0]))
    return p_values[0]


def users(rng: Generator, n: int) -> Columns:
    user = rng.permutation(2 * n) // 5
    return {"batch": user % 2, "user": user} | {
        f"x{j}": rng.normal(size=n)[user] + rng.normal(size=2 * n) for j in range(5)
    }


@feature(200, users, "numpy", "data: {path: data.csv, split_by: batch}\nmodel: {type: mmd, cluster: user}")
def clusters(d: Columns) -> float:
    return relabel_groups(d, d["user"])


def series(rng: Generator, n: int) -> Columns:
    smooth = {f"x{j}": np.convolve(rng.normal(size=2 * n + 9), 0.5 ** np.arange(10), "valid") for j in range(5)}
    return {"batch": np.arange(2 * n) // n} | smooth


@feature(200, series, "numpy", SPLIT)
def blocks(d: Columns) -> float:
    """The peer is told the blocks' length, which gradfit has to find."""
    return relabel_groups(d, np.arange(len(d["batch"])) // 20)
