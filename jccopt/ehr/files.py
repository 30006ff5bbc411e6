"""Columns of CSV and Parquet files of any size, joined and streamed by DuckDB."""

import csv
import glob
import gzip
import io
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from pyarrow import parquet

from jccopt.core.errors import InputError
from jccopt.core.files import ENCODING, reading
from jccopt.tables.labels import find_columns, fold
from jccopt.tables.reading.layout import SAMPLE_ROWS, find_separator, find_start

BATCH_ROWS = 1_000_000
HEAD_CHARACTERS = 500_000


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def database() -> Iterator[duckdb.DuckDBPyConnection]:
    """It downloads nothing, and spills only to a private folder."""
    with tempfile.TemporaryDirectory() as scratch:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "temp_directory": scratch,
            "memory_limit": "2GB",
        }
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET enable_progress_bar = false; SET streaming_buffer_size = '100MB'")
            yield connection


def _matches(pattern: str, folder: Path) -> list[str]:
    return [pattern] if (folder / pattern).is_file() else sorted(glob.glob(pattern, root_dir=folder, recursive=True))


def exists(patterns: Sequence[str], folder: Path) -> bool:
    return any(_matches(pattern, folder) for pattern in patterns)


def find_files(patterns: Sequence[str], folder: Path) -> list[Path]:
    found = []
    for pattern in patterns:
        if not (matches := _matches(pattern, folder)):
            raise InputError(f"{folder / pattern}: No such file.")
        found += [folder / each for each in matches]
    return list(dict.fromkeys(found))


class Relation:
    """One file, with the columns of others joined to it. Every column reads as trimmed text, or NULL."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, path: Path) -> None:
        self._connection, self.path = connection, path
        with reading(path), _explained():
            source, self._columns = self._open(path)
        self._from = f"{source} t"

    def _open(self, path: Path) -> tuple[str, dict[str, str]]:
        """The file in SQL, and each column's text by its name, for a query that calls the file t."""
        if path.suffix.lower() in (".parquet", ".pq"):
            source, zones = (
                f"read_parquet({_location(path)})",
                {each.name: getattr(each.type, "tz", None) for each in parquet.read_schema(path)},
            )
            described = self._connection.execute(f"DESCRIBE FROM {source}").fetchall()
            return source, {name: _as_text(f"t.{_quoted(name)}", kind, zones.get(name)) for name, kind, *_ in described}
        if path.suffix.lower() in (".xlsx", ".xls", ".zip", ".bz2", ".xz"):
            raise InputError("Events are read from CSV, gzipped CSV or Parquet; save the table as one of those.")
        if len(set(re.findall(r"\r\n|\r(?!$)|\n", _head(path).getvalue()))) > 1:
            # Where line endings are mixed, DuckDB can read no rows at all, without an error.
            [(scratch,)] = self._connection.execute("SELECT current_setting('temp_directory')").fetchall()
            with _opened(path, newline=None) as mixed:
                path = Path(tempfile.mkdtemp(dir=scratch), path.name.removesuffix(".gz"))
                with path.open("w", encoding="utf-8") as uniform:
                    shutil.copyfileobj(mixed, uniform)
        options, names = _layout(path)
        columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(names)))
        texts = {name: _as_text(f"t.c{at}", "VARCHAR") for at, name in enumerate(names) if name}
        return f"read_csv({_location(path)}, {options}, columns={{{columns}}})", texts

    def join(self, paths: list[Path], on: Sequence[str]) -> None:
        """The own file's columns win where names are alike."""
        alias, parts = f"j{len(self._from)}", []
        with reading(paths[0]), _explained():
            for path in paths:
                source, columns = self._open(path)
                parts.append(
                    f"SELECT {', '.join(f'{text} AS {_quoted(name)}' for name, text in columns.items())} "
                    f"FROM {source} t"
                )
            table, keys = (
                f"(SELECT DISTINCT * FROM ({' UNION ALL BY NAME '.join(parts)}))",
                [_quoted(name) for name in find_columns(on, list(columns))],
            )
            is_known = " AND ".join(f"{key} IS NOT NULL" for key in keys)
            if self._connection.execute(
                f"SELECT 1 FROM {table} WHERE {is_known} GROUP BY {', '.join(keys)} HAVING count(*) > 1 LIMIT 1"
            ).fetchall():
                raise InputError(f"Several rows have the same {', '.join(on)}, so a join would count events twice.")
        with reading(self.path):
            condition = " AND ".join(f"{self[name]} = {alias}.{key}" for name, key in zip(on, keys, strict=True))
        self._from += f" LEFT JOIN {table} {alias} ON {condition}"
        own = {fold(name) for name in self._columns}
        self._columns |= {name: f"{alias}.{_quoted(name)}" for name in columns if fold(name) not in own}

    def __getitem__(self, name: str) -> str:
        return self._columns[find_columns([name], list(self._columns))[0]]

    def untrimmed(self, name: str) -> str:
        """Quicker, for a column whose few distinct values are trimmed later."""
        cell = re.search(r"t\.c\d+", self[name])
        return cell[0] if cell and self[name] == _as_text(cell[0], "VARCHAR") else self[name]

    def batches(self, selected: Mapping[str, str], conditions: Sequence[str] = ()) -> Iterator[pa.RecordBatch]:
        fields = ", ".join(f"{text} AS {_quoted(name)}" for name, text in selected.items())
        with _explained():
            result = self._connection.sql(
                f"SELECT {fields} FROM {self._from} WHERE {' AND '.join(['true', *conditions])}"
            )
            yield from result.to_arrow_reader(BATCH_ROWS)
            self._refuse_rejected_lines()

    def _refuse_rejected_lines(self) -> None:
        """DuckDB sets aside the lines that do not fit, and only blank ones may go."""
        if self._connection.execute("FROM duckdb_tables() WHERE table_name = 'reject_errors'").fetchall():
            rejected = self._connection.execute(
                "SELECT parse_filename(file_path), line, "
                "error_message FROM reject_errors JOIN reject_scans USING (scan_id, file_id) "
                r"WHERE NOT regexp_full_match(csv_line, '[\s,;|]*') ORDER BY line LIMIT 1"
            )
            for name, line, reason in rejected.fetchall():
                raise InputError(f"Line {line} of {name} cannot be read. {reason.strip().rstrip('.')}.")


def _location(path: Path) -> str:
    return literal(glob.escape(str(path.resolve())))


def _as_text(column: str, kind: str, zone: str | None = None) -> str:
    if kind == "VARCHAR":
        # Trimming is slow, and few cells need it.
        return f"CASE WHEN {column} < '!' OR suffix({column}, ' ') THEN nullif(trim({column}), '') ELSE {column} END"
    if kind in ("DOUBLE", "FLOAT"):  # an identifier column with gaps is often saved as floats
        return (
            f"CASE WHEN isnan({column}) THEN NULL WHEN {column} = round({column}) AND "
            f"abs({column}) < 1e15 THEN {column}::BIGINT::VARCHAR ELSE {column}::VARCHAR END"
        )
    if kind.endswith("TIME ZONE"):  # the day in the file's own zone, not in this machine's
        is_offset = zone is not None and zone[0] in "+-"
        column = f"timezone({literal('UTC' if is_offset else zone or 'UTC')}, {column})"
        column = f"({column} {zone[0]} INTERVAL {literal(zone[1:] + ':00')})" if zone and is_offset else column
    return f"{column}{'::DATE' * kind.startswith('TIMESTAMP')}::VARCHAR"


def _opened(path: Path, newline: str | None) -> Any:
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding=ENCODING, newline=newline)


def _head(path: Path) -> io.StringIO:
    with _opened(path, newline="") as file:
        return io.StringIO(file.read(HEAD_CHARACTERS), newline="")


def _layout(path: Path) -> tuple[str, list[str]]:
    """DuckDB's options for reading below the header, and the columns' names."""
    separator = find_separator(head := _head(path))
    rows = list(islice(csv.reader(head, delimiter=separator), SAMPLE_ROWS))
    start = find_start(rows, has_header=True)
    names = [name.strip() for name in rows[start]]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"Two columns are named {repeated[0]!r}; rename one.")
    dialect = f"delim={literal(separator)}, quote='\"', escape='\"'"
    return f"{dialect}, skip={start + 1}, header=false, auto_detect=false, store_rejects=true", names


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, pa.ArrowException, csv.Error, EOFError, OSError) as error:
        lines = [line for line in str(error).partition("Possible")[0].splitlines() if line.strip()]
        shown = [line.rstrip(". ") for line in lines[:4] if not line.startswith(("Original Line", "LINE", " "))]
        raise InputError(f"The file cannot be read: {'. '.join(shown)}.") from None
