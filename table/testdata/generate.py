"""Write the binary fixtures beside this file, with NumPy, PyArrow, pandas and openpyxl."""

import shutil
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl.utils.datetime import CALENDAR_MAC_1904

HERE = Path(__file__).parent


def arrays() -> None:
    np.save(HERE / "rows.npy", np.array([[1, 2.5], [3, -4], [5, np.nan]]))
    big_endian = np.array([[1, 2], [3, -4], [5, 6]], dtype=">i2", order="F")
    np.save(HERE / "columns.npy", big_endian)
    np.save(HERE / "dates.npy", np.array(["2020-01-31T10", "NaT"], dtype="M8[ns]"))

    # A name outside Latin-1 makes this version 3.
    fields = [("Δ", "f4"), ("half", "f2"), ("id", "u8"), ("site", ">U6"), ("code", "S2")]
    fields += [("wait", "m8[h]"), ("v", "i1", (2,))]
    rows = [(0.3, 0.1, 2**64 - 1, "Zürich", b"a", 36, (1, -2))]
    rows += [(-999.9, 65504, 1, "", b"\xff\x01", "NaT", (3, 4))]
    np.save(HERE / "records.npy", np.array(rows, dtype=np.dtype(fields, align=True)))

    units = ["Y", "M", "W", "D", "h", "15m", "s", "ms", "us", "ns"]
    dtype = [(unit, f"M8[{unit}]") for unit in units]
    dtype += [(unit, f"M8[{unit}]") for unit in ["ps", "fs", "as"]]
    row = ["1960-03-05T10:50:30.25"] * len(units) + ["1970-01-01T00:00:02.5"] * 3
    np.save(HERE / "units.npy", np.array([tuple(row)], dtype=dtype))


def parquet() -> None:
    times = np.array(["2020-01-31T10:00:00.25", "1960-01-01", "NaT"], dtype="M8[us]")
    columns = {
        "double": [2.5, None, -4],
        "float": pa.array([0.5, 1, 2], pa.float32()),
        "int": pa.array([-1, 2, 3], pa.int16()),
        "unsigned": pa.array([4_000_000_000, 0, 1], pa.uint32()),
        "flag": [True, False, None],
        "decimal": [Decimal("-1.25"), Decimal("300.50"), None],
        "day": [date(2020, 1, 31), date(1960, 1, 1), None],
        "time": times,
        "list": [[1], [], [2, 3]],
        "site": pa.array(["a", None, "a"]).dictionary_encode(),
        "id": [2**53, 2**53 + 1, 1],
        "digits": ["1.5", "2", "NA"],
    }
    pq.write_table(pa.table(columns), HERE / "types.parquet", row_group_size=2)
    pq.write_table(pa.table({"time": times}), HERE / "spark.parquet", flavor="spark")

    wait = [timedelta(hours=36), None]
    wide = [Decimal("2273.7"), Decimal("-12345678901234567890.123456789012345678")]
    columns = {
        "single": pa.array([0.3, -999.9], pa.float32()),
        "half": np.array([0.1, -2.5], dtype="f2"),
        "big": pa.array([2**64 - 1, 1], pa.uint64()),
        "uuid": pa.array([UUID(int=2**127 + 10).bytes, None], pa.uuid()),
        "bytes": [b"\xff\x00", b"abc"],
        "wide": pa.array(wide, pa.decimal128(38, 18)),
        "record": [{"a": 1, "b": "x"}, None],
        "map": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
        "s": pa.array(wait, pa.duration("s")),
        "ms": pa.array(wait, pa.duration("ms")),
        "ns": pa.array(wait, pa.duration("ns")),
        "clock": pa.array([time(6), None], pa.time32("s")),
        "nothing": [None, None],
    }
    pq.write_table(pa.table(columns), HERE / "more_types.parquet", write_statistics=False)
    lists = {"v": [[1.5, None], None, [3, 4]], "tag": [["a"], ["b"], []]}
    pq.write_table(pa.table(lists), HERE / "lists.parquet")
    pq.write_table(pa.table({"v": [[1, 2], [3], [4, 5, 6]]}), HERE / "ragged.parquet")

    frame = pd.DataFrame({"y": [1.5, 2.5, 4]}, index=[7, 2, 3])
    frame.to_parquet(HERE / "index.parquet")
    frame.rename_axis("year").to_parquet(HERE / "named_index.parquet")
    frame.index = pd.RangeIndex(2010, 2001, -4, name="year")
    frame.to_parquet(HERE / "range_index.parquet")
    spans = ["Y", "Q", "M", "W", "D", "h"]
    periods = {span: [pd.Period("2020-05-14 10:30", span)] for span in spans}
    pd.DataFrame(periods).to_parquet(HERE / "periods.parquet")


def folder() -> None:
    parts = {
        "site=a%2Fb/n=2": {"y": [1, 2], "note": [None, None]},
        "site=a%2Fb/n=10": {"note": ["late"], "y": [3.5]},
        "site=c/n=__HIVE_DEFAULT_PARTITION__": {"y": [4], "note": ["odd"]},
    }
    shutil.rmtree(HERE / "parts", ignore_errors=True)
    for name, columns in parts.items():
        (HERE / "parts" / name).mkdir(parents=True)
        pq.write_table(pa.table(columns), HERE / "parts" / name / "0.parquet")
    (HERE / "parts/_SUCCESS").touch()
    (HERE / "parts/._SUCCESS.crc").write_bytes(b"crc\0\0\0\2\0")


def workbooks() -> None:
    book = openpyxl.Workbook()
    book.active.title = "Empty"
    cover = book.create_sheet("Read me")
    cover["A1"], cover["A2"] = "Seedlings", "Measured at noon"
    book.create_sheet("Hidden").append([1, 2])
    book["Hidden"].sheet_state = "hidden"
    sheet = book.create_sheet("Growth")
    for row in [
        ["Growth in 2024"],
        [],
        ["#", "site", "day", "height\n(cm)", "well", "clock", "wait", "ok"],
        [1, "north", date(2024, 1, 31), 1.23456, "B1", time(6), timedelta(hours=36), True],
        [2, None, datetime(2024, 2, 1, 10, 30), "#N/A", "007", time(0), timedelta(0), False],
        [],
        [3, 'a "b"', date(1900, 1, 2), "2.5", "B2", time(23, 59, 59), None, None],
    ]:
        sheet.append([None, *row])
    sheet.merge_cells("B1:I1")
    sheet.merge_cells("C4:C5")
    sheet["E4"].number_format = '0.0 "days"'
    sheet = book.create_sheet("Faults")
    for row in [["x", "ratio", "twice", "typed"], [1, 2, "=A2*2", "1,5"], [2, "#DIV/0!", "=A3*2", 1.234]]:
        sheet.append(row)
    book.save(HERE / "book.xlsx")

    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    book.active.append(["day"])
    book.active.append([date(2024, 1, 31)])
    book.save(HERE / "mac.xlsx")


def zones() -> None:
    days = pd.to_datetime(["2024-03-01", "2024-07-01"])
    by_column = {"berlin": "Europe/Berlin", "fixed": "-05:00", "utc": "UTC"}
    pd.DataFrame({name: days.tz_localize(zone) for name, zone in by_column.items()}).to_parquet(HERE / "zones.parquet")


if __name__ == "__main__":
    arrays()
    parquet()
    folder()
    workbooks()
    zones()
