"""File formats."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from feature import pandas, reading
from features_regress import design, linear, outcomes

if TYPE_CHECKING:
    from pandas import DataFrame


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


def write_csv(name: str, n: int, folder: Path) -> None:
    records(n).to_csv(folder / name, index=False)


@reading(100_000, partial(write_csv, "data.csv"), "pandas+pyarrow", plane_of("data.csv"), plane)
def csv(folder: Path) -> DataFrame:
    return pandas().read_csv(folder / "data.csv", engine="pyarrow")


@reading(100_000, partial(write_csv, "data.csv.gz"), "pandas+pyarrow", plane_of("data.csv.gz"), plane)
def gzipped(folder: Path) -> DataFrame:
    return pandas().read_csv(folder / "data.csv.gz", engine="pyarrow")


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
