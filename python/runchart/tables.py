"""A run's tables, as `runchart sql` has them.

run = runchart.load("make.runchart")
pandas.DataFrame(run.tasks).groupby("name").cpu_s.sum()
"""

from __future__ import annotations

import importlib
import json
import os
import sqlite3
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _notebook
from ._program import StrPath, run

_FLAGS = frozenset({"finished", "failed", "estimated", "energy_estimated", "complete"})


class Table(list[dict[str, Any]]):
    """A dict for each row, which is what `pandas.DataFrame` takes. What is unknown is None."""

    def __init__(self, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        super().__init__(dict(zip(columns, row)) for row in rows)
        self.columns = list(columns)

    def to_pandas(self) -> Any:
        """A DataFrame, which has the columns even if there are no rows."""
        return importlib.import_module("pandas").DataFrame(list(self), columns=self.columns)


class Tables(Mapping[str, Table]):
    """The tables by name, or as attributes: `run["tasks"]` or `run.tasks`. Each is read on use."""

    def __init__(self, database: sqlite3.Connection, source: Sequence[str] = ()) -> None:
        self._source = source  # the options and inputs that it was loaded from
        self._database = database
        self._read: dict[str, Table] = {}
        listing = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self._names = [name for (name,) in listing]
        weakref.finalize(self, database.close)

    def query(self, sql: str, *parameters: object) -> Table:
        """The result of a query, with a parameter for each `?`. Values are as SQLite has them."""
        cursor = self._database.execute(sql, parameters)
        return Table(_distinct(column[0] for column in cursor.description or ()), cursor)

    def __getitem__(self, name: str) -> Table:
        if name not in self._names:
            raise KeyError(f"there is no table {name!r}; the tables are {', '.join(self._names)}")
        if name not in self._read:
            self._read[name] = _decoded(self.query(f"SELECT * FROM {name}"))
        return self._read[name]

    def __getattr__(self, name: str) -> Table:
        if name.startswith("_") or name not in self._names:
            raise AttributeError(f"there is no table {name!r}")
        return self[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._names]

    def __repr__(self) -> str:
        return f"<runchart tables: {', '.join(self._names)}>"

    def _repr_html_(self) -> str | None:
        return _notebook.as_html(self._source)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(_notebook.as_text(self._source) or repr(self))


def _distinct(names: Iterable[str]) -> list[str]:
    """A dict keeps one column of a name, so a second `name` becomes `name:1`."""
    taken: list[str] = []
    for given in names:
        name, repeats = given, 0
        while name in taken:
            repeats += 1
            name = f"{given}:{repeats}"
        taken.append(name)
    return taken


def _decoded(table: Table) -> Table:
    """Gives back the types that SQLite lacks."""
    flags = _FLAGS.intersection(table.columns)
    for row in table:
        for flag in flags:
            row[flag] = bool(row[flag])
        if row.get("argv") is not None:
            row["argv"] = json.loads(row["argv"])
    return table


def load(path: StrPath, *more: StrPath, options: Sequence[str] = ()) -> Tables:
    """Reads a recording, or anything else that runchart imports; several make one run.

    `options` are those of any command that reads input, such as `["--from", "10"]`. Raises
    RunchartError, with runchart's message, for an input that cannot be read.
    """
    inputs = [os.path.join(os.curdir, each) for each in (path, *more)]
    source = [*options, *(os.path.abspath(each) for each in inputs)]
    with tempfile.TemporaryDirectory(prefix="runchart-") as folder:
        file = Path(folder, "run.sqlite").absolute()
        run("export", "--as", "sqlite", "-o", file, *options, *inputs)
        # The open connection keeps the file's contents after the folder has gone.
        uri = f"{file.as_uri()}?mode=ro&immutable=1"
        return Tables(sqlite3.connect(uri, uri=True, check_same_thread=False), source)
