"""Write the binary fixtures beside this file, with NumPy and PyArrow."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def main() -> None:
    here = Path(__file__).parent
    np.save(here / "rows.npy", np.array([[1, 2.5], [3, -4], [5, np.nan]]))
    big_endian = np.array([[1, 2], [3, -4], [5, 6]], dtype=">i2", order="F")
    np.save(here / "columns.npy", big_endian)
    np.save(here / "dates.npy", np.array(["2020-01-31T10", "NaT"], dtype="M8[ns]"))

    time = np.array(["2020-01-31T10:00:00.25", "1960-01-01", "NaT"], dtype="M8[us]")
    columns = {
        "double": [2.5, None, -4],
        "float": pa.array([0.5, 1, 2], pa.float32()),
        "int": pa.array([-1, 2, 3], pa.int16()),
        "unsigned": pa.array([4_000_000_000, 0, 1], pa.uint32()),
        "flag": [True, False, None],
        "decimal": [Decimal("-1.25"), Decimal("300.50"), None],
        "day": [date(2020, 1, 31), date(1960, 1, 1), None],
        "time": time,
        "list": [[1], [], [2, 3]],
        "site": pa.array(["a", None, "a"]).dictionary_encode(),
        "id": [2**53, 2**53 + 1, 1],
        "digits": ["1.5", "2", "NA"],
    }
    pq.write_table(pa.table(columns), here / "types.parquet", row_group_size=2)
    pq.write_table(pa.table({"time": time}), here / "spark.parquet", flavor="spark")


if __name__ == "__main__":
    main()
