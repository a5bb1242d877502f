"""Each kernel's dispatches, with their durations and counters, from wide or long files.

The profiler runs the program once for each group of counters: a pass. A wide file has a row for
each dispatch, and a long one a row for each dispatch and counter.
"""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from batchyard.accelerators.profiles.workload import AS_WRITTEN, Workload, is_gzipped, lines_of
from batchyard.reporting.wording import listed
from batchyard_jobs.errors import InputError

Values = NDArray[np.float64]

_KERNEL, _ID, _START, _END = "Kernel_Name", "Dispatch_ID", "Start_Timestamp", "End_Timestamp"
_COUNTER, _VALUE = "Counter_Name", "Counter_Value"
_DURATION = "ns"
# In order of preference: a merged file is made from the others.
_COUNTER_TABLES = (r"results_.+", r"pmc_perf", r"pmc_perf_\d+")
# A float would lose nanoseconds from a clock that has run for 104 days.
_TIMESTAMP = pa.decimal128(37, 17)
_ROUNDED = r"^\d(\.\d{0,10})?[eE]\+?\d+$"


@dataclass(frozen=True)
class Kernel:
    """Each array has a value for each dispatch, and NaN where there is none."""

    name: str
    ns: Values
    counters: dict[str, Values]


def read_kernels(workload: Workload, wanted: Collection[str]) -> list[Kernel]:
    passes = [_read(workload, table, wanted) for table in _counter_tables(workload)]
    merged = (
        pa.concat_tables(passes).group_by([_KERNEL, _ID, _COUNTER]).aggregate([(_VALUE, "mean")])
    )
    if not merged.num_rows:
        raise InputError(
            f"The profile in {workload.store.locate()} has no dispatches.",
            hint="Check that the program runs a kernel on the GPU, and the profiler's filters.",
        )
    names, kernel = _encoded(merged[_KERNEL])
    counters, counter = _encoded(merged[_COUNTER])
    turn = merged[_ID].to_numpy()
    sizes = np.zeros(len(names), int)
    np.maximum.at(sizes, kernel, turn + 1)
    starts = np.cumsum(sizes) - sizes
    grid = np.full((len(counters), sizes.sum()), np.nan)
    grid[counter, starts[kernel] + turn] = merged[f"{_VALUE}_mean"].to_numpy()
    kernels = []
    for name, part in zip(names, np.split(grid, starts[1:], axis=1), strict=True):
        values = dict(zip(counters, part, strict=True))
        kernels.append(Kernel(name, values.pop(_DURATION), values))
    return kernels


def _counter_tables(workload: Workload) -> list[str]:
    for pattern in _COUNTER_TABLES:
        if found := sorted(table for table in workload.tables if re.fullmatch(pattern, table)):
            return found
    raise InputError(
        f"{workload.store.locate()} has no counters: no pmc_perf.csv or results_*.csv.",
        hint="The profiler may have stopped early: read its log.txt, and profile again.",
    )


def _read(workload: Workload, table: str, wanted: Collection[str]) -> pa.Table:
    """In the long shape, with each pass's durations as one more counter."""
    source, content = workload.locate(table), workload.content(table)
    try:
        header = next(filter(any, csv.reader(lines_of(content))), [])
        is_long = _COUNTER in header or _VALUE in header
        needed = [_KERNEL, _ID, _START, _END, *([_COUNTER, _VALUE] if is_long else [])]
        if missing := [column for column in needed if column not in header]:
            start = ",".join(header)[:40]
            raise InputError(
                f"{source} has no column {listed(missing)}. Its first line starts {start!r}.",
                hint=f"The headings come first, with commas between them. {AS_WRITTEN}",
            )
        counters = [] if is_long else [name for name in wanted if name in header]
        parts = [
            part
            for batch in _batches(content, needed, counters)
            for part in _split(batch, wanted, counters)
        ]
    except (pa.ArrowException, csv.Error, OSError) as error:
        raise InputError(f"Cannot read {source}: {error}.", hint=AS_WRITTEN) from error
    return _in_turns(parts, source)


def _batches(content: bytes, columns: list[str], counters: list[str]) -> Iterator[pa.Table]:
    numbers = dict.fromkeys([_ID, _VALUE, *counters], pa.float64())
    # Arrow reads ahead in a thread, which must not hold Python's memory when Python exits.
    (copy := pa.BufferOutputStream()).write(content)
    reader = pyarrow.csv.open_csv(
        pa.input_stream(copy.getvalue(), compression="gzip" if is_gzipped(content) else None),
        # With threads, an error would not name its row.
        read_options=pyarrow.csv.ReadOptions(use_threads=False),
        convert_options=pyarrow.csv.ConvertOptions(
            include_columns=columns + counters,
            column_types=dict.fromkeys(columns, pa.string()) | numbers,
        ),
    )
    seen = 0
    with reader:
        for batch in reader:
            rows = {name: batch[name] for name in batch.schema.names}
            for name in rows.keys() & {_KERNEL, _COUNTER, _START, _END}:
                rows[name] = pc.utf8_trim_whitespace(rows[name])
            if _COUNTER not in rows:
                # Each row is a dispatch, though two processes may have used the same id.
                rows[_ID] = np.arange(seen, seen := seen + len(batch), dtype=float)
            yield pa.table(rows).filter(pc.not_equal(rows[_KERNEL], ""))


def _split(rows: pa.Table, wanted: Collection[str], counters: list[str]) -> Iterator[pa.Table]:
    """Drops the thousands of other counters as it goes, so that they are never all in memory."""
    identity = [_KERNEL, _ID, _START, _END]

    def part(of: pa.Table, counter: pa.Array, values: pa.Array) -> pa.Table:
        return of.select(identity).append_column(_COUNTER, counter).append_column(_VALUE, values)

    runs = rows.group_by(identity).aggregate([])
    ns = pc.subtract(_timestamps(runs[_END]), _timestamps(runs[_START])).cast(pa.float64())
    ns = pc.if_else(pc.greater(ns, 0), pc.round(ns, 3), None)
    yield part(runs, pa.repeat(_DURATION, len(runs)), ns)
    if _COUNTER in rows.column_names:
        kept = rows.filter(pc.is_in(rows[_COUNTER], pa.array(list(wanted))))
        yield part(kept, kept[_COUNTER], kept[_VALUE])
    for counter in counters:
        yield part(rows, pa.repeat(counter, len(rows)), rows[counter])


def _timestamps(texts: pa.Array) -> pa.Array:
    """A spreadsheet saves one as 8.1097E+14, which says nothing of a duration."""
    is_lost = pc.or_(pc.match_substring_regex(texts, _ROUNDED), pc.equal(texts, ""))
    return pc.if_else(is_lost, None, texts).cast(_TIMESTAMP)


def _in_turns(parts: list[pa.Table], source: str) -> pa.Table:
    """Numbers each kernel's dispatches from 0, since two passes may order kernels differently."""
    fields = {_KERNEL: pa.string(), _ID: pa.int64(), _COUNTER: pa.string(), _VALUE: pa.float64()}
    if not sum(map(len, parts)):
        return pa.schema(fields).empty_table()
    # A dispatch whose rows lie in two batches has given its duration twice.
    rows = pa.concat_tables(parts)
    rows = rows.group_by(rows.column_names).aggregate([])
    ids, values = rows[_ID].to_numpy(), rows[_VALUE].to_numpy()
    if not np.isfinite(ids).all():
        raise InputError(f"{source} has a row with no {_ID}.", hint=AS_WRITTEN)
    if (wrong := np.flatnonzero((values < 0) | (values > 2.0**64))).size:
        row = rows.slice(wrong[0], 1).to_pylist()[0]
        raise InputError(
            f"{source}: {row[_COUNTER]} of dispatch {row[_ID]:.0f} is {row[_VALUE]:g}, "
            "which no counter can be.",
            hint=AS_WRITTEN,
        )
    _, kernel = _encoded(rows[_KERNEL])
    order = np.unique(ids, return_inverse=True)[1]
    keys, dispatch = np.unique(kernel * len(rows) + order, return_inverse=True)
    turns = dispatch - np.searchsorted(keys, kernel * len(rows))
    return pa.table([rows[_KERNEL], turns, rows[_COUNTER], rows[_VALUE]], schema=pa.schema(fields))


def _encoded(column: pa.ChunkedArray) -> tuple[list[str], NDArray[np.int64]]:
    distinct = column.unique()
    return distinct.to_pylist(), pc.index_in(column, distinct).to_numpy().astype(np.int64)
