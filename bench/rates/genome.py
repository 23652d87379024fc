"""Write a genome's worth of simulated coverage, and a config that times `train` on it.

python bench/rates/genome.py FOLDER [GENES]
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy.special import erfc

CONFIG = """data: {path: genome.csv, x: kb, y: [min5, min10, min15], group_by: gene}
model: {type: pwlr, gap: 2, monotone: true, times: [5, 10, 15]}
predictions: false
"""


def write(folder: Path, genes: int) -> None:
    random, kb = np.random.default_rng(0), np.arange(400) / 4
    rates = random.uniform(1.2, 3, (genes, 1))
    columns = {"gene": np.repeat(np.arange(genes), len(kb)), "kb": np.tile(kb, genes)}
    for minutes in (5, 10, 15):
        columns[f"min{minutes}"] = random.poisson(1 + 10 * erfc((kb - rates * minutes) / 2.8)).ravel()
    folder.mkdir(parents=True, exist_ok=True)
    csv.write_csv(pa.table(columns), folder / "genome.csv")
    (folder / "genome.yaml").write_text(CONFIG)


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 20_000)
