"""Features as users meet them: a file, a config for train, and the script that would do the same in Python.

    python features.py list
    python features.py write feature_levels_100 FOLDER   # the data and the config
    python features.py run feature_levels_100 FOLDER     # the peer, from reading the file onwards

A name ends in the job's size. Each job is timed at its usual size and at ten times that.
"""

from __future__ import annotations

import importlib
import os
import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.random import Generator
from workloads import load_jax, workload

if TYPE_CHECKING:
    from pandas import DataFrame
    from workloads import Peers

Columns = dict[str, np.ndarray]
Data = Callable[[Generator, int], Columns]
warnings.simplefilter("ignore")


class Feature(NamedTuple):
    write: Callable[[Path], None]
    config: str
    who: str
    script: Callable[[Path], float]


FEATURES: dict[str, Feature] = {}


def feature(size: int, data: Data, who: str, config: str) -> Callable[[Callable[[Columns], float]], None]:
    """A fit, which as a job starts from columns in memory."""

    def register(peer: Callable[[Columns], float]) -> None:
        def peers(rng: Generator, n: int) -> Peers:
            columns = data(rng, n)
            return {who: lambda: lambda: peer(columns)}

        def write(n: int, folder: Path) -> None:
            pandas().DataFrame(data(np.random.default_rng(0), n)).to_csv(folder / "data.csv", index=False)

        def script(folder: Path) -> float:
            return peer({name: column.to_numpy() for name, column in pandas().read_csv(folder / "data.csv").items()})

        for n in size, 10 * size:
            name = f"feature_{peer.__name__}_{n}"
            FEATURES[name] = Feature(partial(write, n), config, who, script)
            workload(name, n=n)(peers)

    return register


def reading(
    size: int, write: Callable[[int, Path], None], who: str, config: str, fit: Callable[[DataFrame], float]
) -> Callable[[Callable[[Path], DataFrame]], None]:
    """A format. The job reads every column, and the script goes on to a plain fit."""

    def register(read: Callable[[Path], DataFrame]) -> None:
        def peers(_: Generator) -> Peers:
            return {who: lambda: lambda: len(read(Path(os.environ["GRADFIT_FEATURE"])))}

        for n in size, 10 * size:
            name = f"feature_{read.__name__}_{n}"
            FEATURES[name] = Feature(partial(write, n), config, who, lambda folder: fit(read(folder)))
            workload(name)(peers)

    return register


def pandas() -> ModuleType:
    """A job that needs no pandas should not count its memory."""
    return importlib.import_module("pandas")


def decay(x: np.ndarray, a: float, k: float, c: float) -> np.ndarray:
    return a * np.exp(-k * x) + c


def decays(rng: Generator, n: int) -> Columns:
    x = rng.uniform(0, 10, n)
    return {"x": x, "y": decay(x, 3, 0.5, 1) + 0.1 * rng.normal(size=n)}


def plates(rng: Generator, levels: int) -> Columns:
    """Twenty rows to a level, each level with its own height."""
    level, x = np.repeat(np.arange(levels), 20), rng.uniform(0, 10, 20 * levels)
    y = decay(x, rng.uniform(2, 5, levels)[level], 0.5, 1) + 0.1 * rng.normal(size=len(x))
    return {"level": level, "x": x, "y": y}


def ringing(rng: Generator, n: int) -> Columns:
    x = rng.uniform(0, 10, n)
    return {"x": x, "y": 2 * np.exp(-0.3 * x) * np.sin(4 * x + 1) + 0.1 * rng.normal(size=n)}


def outcomes(rng: Generator, n: int) -> Columns:
    x, z = rng.normal(size=(2, n))
    linear = 1 + 0.5 * x - 0.3 * z
    amount = np.exp(linear) * rng.gamma(2, 0.5, n)
    successes = rng.binomial(20, 1 / (1 + np.exp(-linear)))
    return {"x": x, "z": z, "amount": amount, "count": rng.poisson(amount), "successes": successes}


def bends(rng: Generator, n: int) -> Columns:
    x = np.sort(rng.uniform(0, 10, n))
    return {"x": x, "y": np.interp(x, [0, 3, 7, 10], [0, 6, 5, 9]) + 0.3 * rng.normal(size=n)}


def batches(rng: Generator, n: int) -> Columns:
    return {"batch": np.arange(2 * n) % 2} | {f"x{j}": rng.normal(size=2 * n) for j in range(5)}


def curve(more: str = "", data: str = "", a: str = "1") -> str:
    return f"""data: {{path: data.csv, y: y{data}}}
model: {{type: custom, predict: a*exp(-k*x) + c{more}}}
params: {{a: {a}, k: 1, c: 0}}"""


def linear(y: str, inverse_link: str, more: str) -> str:
    return f"""data: {{path: data.csv, y: {y}}}
model: {{type: custom, predict: {inverse_link}(a + b*x + c*z), {more}}}
params: {{a: 0, b: 0, c: 0}}"""


def design(d: Columns) -> np.ndarray:
    return np.column_stack([np.ones(len(d["x"])), d["x"], d["z"]])


@feature(
    200,
    ringing,
    "scipy",
    "data: {path: data.csv, y: y}\nmodel: {type: custom, predict: a*exp(-k*x)*sin(w*x + p), intervals: wald}\n"
    "params: [a, k, w, p]",
)
def search(d: Columns) -> float:
    """SciPy needs a box to search, which gradfit is not given."""
    from scipy.optimize import curve_fit, differential_evolution

    def ring(x: np.ndarray, a: float, k: float, w: float, p: float) -> np.ndarray:
        return a * np.exp(-k * x) * np.sin(w * x + p)

    box = [(0, 10), (0, 5), (0, 20), (-np.pi, np.pi)]
    start = differential_evolution(lambda p: np.sum((ring(d["x"], *p) - d["y"]) ** 2), box, rng=0, polish=False).x
    return curve_fit(ring, d["x"], d["y"], start)[1].trace()


@feature(100, plates, "scipy", curve(a="{start: 1, per: level}"))
def levels(d: Columns) -> float:
    from scipy import sparse
    from scipy.optimize import least_squares

    level, rows = d["level"].astype(int), len(d["x"])
    pattern = sparse.hstack([np.ones((rows, 2)), sparse.csr_array((np.ones(rows), (np.arange(rows), level)))])
    start = np.r_[1, 0, np.ones(level.max() + 1)]
    fit = least_squares(lambda p: decay(d["x"], p[2:][level], p[0], p[1]) - d["y"], start, jac_sparsity=pattern)
    return np.linalg.inv((fit.jac.T @ fit.jac).toarray()).trace()


@feature(100, plates, "scipy", curve(", intervals: wald", ", group_by: level"))
def groups(d: Columns) -> float:
    from scipy.optimize import curve_fit

    parts = np.split(np.arange(len(d["x"])), np.flatnonzero(np.diff(d["level"])) + 1)
    return sum(curve_fit(decay, d["x"][rows], d["y"][rows], [1, 1, 0])[1].trace() for rows in parts)


@feature(50, decays, "lmfit", curve(", intervals: profile"))
def profile(d: Columns) -> float:
    import lmfit

    fit = lmfit.Model(decay).fit(d["y"], x=d["x"], a=1, k=1, c=0)
    return fit.conf_interval(sigmas=[0.95])["k"][0][1]


@feature(50, decays, "scipy", curve(", intervals: bootstrap, resamples: 999"))
def bootstrap(d: Columns) -> float:
    from scipy.optimize import curve_fit

    n, best = len(d["x"]), curve_fit(decay, d["x"], d["y"], [1, 1, 0])[0]
    draws = np.random.default_rng(0).integers(n, size=(999, n))
    return np.quantile([curve_fit(decay, d["x"][rows], d["y"][rows], best)[0] for rows in draws], 0.025)


@feature(200, decays, "scipy", curve(", intervals: wald, constraints: [a + c == 4.1, a*k <= 1.4]"))
def constraints(d: Columns) -> float:
    from scipy.optimize import minimize

    rules = [{"type": "eq", "fun": lambda p: p[0] + p[2] - 4.1}, {"type": "ineq", "fun": lambda p: 1.4 - p[0] * p[1]}]
    return minimize(lambda p: np.sum((decay(d["x"], *p) - d["y"]) ** 2), [1, 1, 0], constraints=rules, tol=1e-10).fun


@feature(5000, outcomes, "statsmodels", linear("amount", "", "intervals: sandwich"))
def sandwich(d: Columns) -> float:
    from statsmodels.regression.linear_model import OLS

    return OLS(d["amount"], design(d)).fit(cov_type="HC3").conf_int().sum()


@feature(2000, outcomes, "statsmodels", linear("count", "exp", "loss: negative_binomial, intervals: wald"))
def negative_binomial(d: Columns) -> float:
    from statsmodels.discrete.discrete_model import NegativeBinomial

    return NegativeBinomial(d["count"], design(d)).fit(disp=0).conf_int().sum()


@feature(2000, outcomes, "statsmodels", linear("amount", "exp", "loss: gamma, intervals: wald"))
def gamma(d: Columns) -> float:
    from statsmodels.genmod import families, generalized_linear_model

    family = families.Gamma(families.links.Log())
    return generalized_linear_model.GLM(d["amount"], design(d), family).fit().conf_int().sum()


@feature(2000, outcomes, "statsmodels", linear("successes", "sigmoid", "loss: binomial(20), intervals: wald"))
def binomial(d: Columns) -> float:
    from statsmodels.genmod import families, generalized_linear_model

    y = np.column_stack([d["successes"], 20 - d["successes"]])
    return generalized_linear_model.GLM(y, design(d), families.Binomial()).fit().conf_int().sum()


@feature(200, bends, "piecewise-regression", "data: {path: data.csv, x: x, y: y}\nmodel: {type: pwlr, segments: 3}")
def breaks(d: Columns) -> float:
    """Muggeo's method from good starts, with none of its restarts."""
    from piecewise_regression import Fit

    return Fit(d["x"], d["y"], start_values=[3.3, 6.7], n_boot=0).get_results()["rss"] or np.nan


@feature(200, batches, "hyppo", "data: {path: data.csv, split_by: batch}\nmodel: {type: mmd}")
def drift(d: Columns) -> float:
    """One kernel and a chi-squared approximation, where gradfit relabels under many kernels and names the columns."""
    from hyppo.ksample import MMD

    x = np.column_stack([column for name, column in d.items() if name != "batch"])
    return MMD().test(x[d["batch"] == 0], x[d["batch"] == 1]).pvalue


def reactions(rng: Generator, n: int) -> Columns:
    x = rng.uniform(0, 10, n)
    y, z = np.array([decay(x, 3, 0.5, 1), decay(x, -3, 0.5, 3)]) + 0.1 * rng.normal(size=(2, n))
    return {"x": x, "y": y, "z": z}


@feature(
    200,
    reactions,
    "scipy",
    "data: {path: data.csv, y: [y, z]}\nparams: {a: 1, k: 1, c: 0}\n"
    "model: {type: custom, predict: '[a*exp(-k*x) + c, a - a*exp(-k*x)]', intervals: wald}",
)
def responses(d: Columns) -> float:
    from scipy.optimize import curve_fit

    def both(x: np.ndarray, a: float, k: float, c: float) -> np.ndarray:
        return np.concatenate([decay(x, a, k, c), decay(x, -a, k, a)])

    return curve_fit(both, d["x"], np.concatenate([d["y"], d["z"]]), [1, 1, 0])[1].trace()


def field(rng: Generator, n: int) -> Columns:
    """A surface with detail at every scale, from random Fourier features of a Matérn 3/2 kernel."""
    x = rng.uniform(size=(n, 2))
    waves = 10 * rng.normal(size=(2, 500)) / np.sqrt(rng.chisquare(3, 500) / 3)
    y = np.cos(x @ waves + rng.uniform(0, 2 * np.pi, 500)).sum(1) / np.sqrt(250) + 0.1 * rng.normal(size=n)
    return {"east": x[:, 0], "north": x[:, 1], "y": y}


@cache
def vecchia_step() -> Callable[..., tuple[float, np.ndarray]]:
    """The loss and its gradient, given each row after its neighbours."""
    jax, jnp = load_jax()

    def loss(p: np.ndarray, x: np.ndarray, y: np.ndarray, present: np.ndarray) -> float:
        variance, noise, x = jnp.exp(p[0]), jnp.exp(p[1]), x / jnp.exp(p[2:4])
        r = jnp.sqrt(3 * ((x[:, :, None] - x[:, None]) ** 2).sum(-1) + 1e-30)
        k = variance * (1 + r) * jnp.exp(-r) * present[:, :, None] * present[:, None]
        factor = jnp.linalg.cholesky(k + noise * jnp.eye(y.shape[1]))
        z = jax.scipy.linalg.solve_triangular(factor, (y - p[4])[:, :, None], lower=True)
        return jnp.mean(jnp.log(factor[:, -1, -1]) + z[:, -1, 0] ** 2 / 2)

    return jax.jit(jax.value_and_grad(loss))


@feature(
    1000,
    field,
    "jax",
    "data: {path: data.csv, x: [east, north], y: y}\nmodel: {type: gp, kernel: matern32(), solver: vecchia}",
)
def vecchia(d: Columns) -> float:
    """One start, with 30 neighbours among the earlier rows. conda-forge has neither GPBoost nor GpGp."""
    from scipy.optimize import minimize
    from scipy.spatial import KDTree

    x, n, m = np.column_stack([d["east"], d["north"]]), len(d["y"]), 30
    rows, present = np.repeat(np.arange(n)[:, None], m + 1, 1), np.ones((n, m + 1))
    present[:, :m], end = 0, n
    while end > 1:  # Over half of the rows before end come before each of these.
        later = np.arange(end // 2, end)
        near = KDTree(x[:end]).query(x[later], min(4 * m, end))[1]
        near = np.take_along_axis(near, np.argsort(near >= later[:, None], kind="stable")[:, :m], 1)
        rows[later, : near.shape[1]], present[later, : near.shape[1]] = near, near < later[:, None]
        end //= 2
    start = np.r_[np.log([1, 0.1, 0.2, 0.2]), 0]
    return minimize(vecchia_step(), start, (x[rows], d["y"][rows], present), "L-BFGS-B", jac=True).fun


def records(n: int) -> DataFrame:
    """Measurements, a count, a label and a date."""
    rng = np.random.default_rng(0)
    table = pandas().DataFrame(outcomes(rng, n)).drop(columns="successes").round({"z": 3, "amount": 2})
    day = np.datetime64("2020-01-01") + rng.integers(1500, size=n)
    return table.assign(site=rng.choice(["Zürich", "Genève", "Basel", "Bern"], n), day=day)


def plane(table: DataFrame) -> float:
    return np.linalg.lstsq(design(table), table["amount"])[0].sum()


def plane_of(data: str) -> str:
    return linear("amount", "", "intervals: wald").replace("data.csv", data) + "\npredictions: false"


def write_workbook(n: int, folder: Path) -> None:
    records(n).to_excel(folder / "data.xlsx", index=False, engine="xlsxwriter")


@reading(5000, write_workbook, "pandas+calamine", plane_of("data.xlsx"), plane)
def workbook(folder: Path) -> DataFrame:
    """Several times as fast as with openpyxl, the default."""
    return pandas().read_excel(folder / "data.xlsx", engine="calamine")


def write_parquet(n: int, folder: Path) -> None:
    records(n).to_parquet(folder / "data.parquet")


@reading(100_000, write_parquet, "pandas+pyarrow", plane_of("data.parquet"), plane)
def parquet(folder: Path) -> DataFrame:
    return pandas().read_parquet(folder / "data.parquet")


def write_parts(n: int, folder: Path) -> None:
    for site, rows in records(n).groupby("site"):
        (part := folder / "parts" / f"site={site}").mkdir(parents=True, exist_ok=True)
        rows.drop(columns="site").to_parquet(part / "0.parquet", index=False)


@reading(100_000, write_parts, "pandas+pyarrow", plane_of("parts"), plane)
def parts(folder: Path) -> DataFrame:
    return pandas().read_parquet(folder / "parts")


def write_encoded(n: int, folder: Path) -> None:
    records(n).to_csv(folder / "data.csv", index=False, encoding="windows-1252")


@reading(100_000, write_encoded, "pandas+pyarrow", plane_of("data.csv, encoding: windows-1252"), plane)
def encoded(folder: Path) -> DataFrame:
    return pandas().read_csv(folder / "data.csv", encoding="windows-1252", engine="pyarrow")


def write_coverage(genes: int, folder: Path) -> None:
    """Genes of 50 kb on two chromosomes, under intervals of about 50 bases."""
    rng, frame, starts = np.random.default_rng(0), pandas().DataFrame, 60_000 * np.arange(genes // 2)
    regions, intervals = [], []
    for name in "chr1", "chr2":
        names = [f"{name}_{i}" for i in range(len(starts))]
        regions.append(frame({"chrom": name, "start": starts, "end": starts + 50_000, "name": names}))
        cuts = np.cumsum(rng.integers(1, 100, 600 * genes))
        depth = 1 + rng.poisson(np.interp(cuts[1:] % 60_000, [20_000, 30_000], [20, 2]))
        intervals.append(frame({"chrom": name, "start": cuts[:-1], "end": cuts[1:], "depth": depth}))
    for path, tables in {"genes.bed": regions, "depth.bedGraph": intervals}.items():
        pandas().concat(tables).to_csv(folder / path, sep="\t", header=False, index=False)


def lines(table: DataFrame) -> float:
    hats = np.column_stack([np.interp(table["position"][:200], np.linspace(0, 50_000, 6), row) for row in np.eye(6)])
    return np.linalg.lstsq(hats, table["depth"].to_numpy().reshape(-1, 200).T)[0].sum()


@reading(
    200,
    write_coverage,
    "pandas+pyarrow",
    "data: {path: [depth.bedGraph], regions: genes.bed}\nmodel: {type: pwlr, gap: 10000}\npredictions: false",
    lines,
)
def bedgraph(folder: Path) -> DataFrame:
    """Means in bins of 250 bases, from running sums. It relies on sorted files and on genes of one length."""
    read = partial(pandas().read_csv, sep="\t", engine="pyarrow")
    genes = read(folder / "genes.bed", names=["chrom", "start", "end", "name"]).groupby("chrom")
    edges, means = np.arange(0, 50_001, 250), []
    for name, d in read(folder / "depth.bedGraph", names=["chrom", "start", "end", "depth"]).groupby("chrom"):
        area = np.cumsum((d["end"] - d["start"]) * d["depth"])
        means.append(np.diff(np.interp(genes.get_group(name)["start"].to_numpy()[:, None] + edges, d["end"], area)))
    depth = np.concatenate(means) / 250
    return pandas().DataFrame({"position": np.tile(edges[1:] - 125, len(depth)), "depth": depth.ravel()})


def main(action: str, name: str = "", folder: str = "") -> None:
    if action == "list":
        print(*FEATURES, sep="\n")
    elif action == "write":
        FEATURES[name].write(Path(folder))
        Path(folder, "fit.yaml").write_text(FEATURES[name].config)
    else:
        FEATURES[name].script(Path(folder))
        print(FEATURES[name].who)


if __name__ == "__main__":
    main(*sys.argv[1:])
