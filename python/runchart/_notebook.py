"""Runs as Jupyter shows them, and the %%runchart cell magic. Nothing here imports IPython first."""

from __future__ import annotations

import argparse
import ast
import html
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ._program import RunchartError, StrPath, run

_FRAME_STYLE = "width: 100%; height: 640px; border: 0; resize: vertical"


def as_html(arguments: Sequence[StrPath]) -> str | None:
    """The run's page in a frame that keeps it apart from the notebook, or None if it is gone."""
    with tempfile.TemporaryDirectory(prefix="runchart-") as folder:
        page = Path(folder, "run.html")
        try:
            run("report", "-o", page, *arguments)
        except RunchartError:
            return None
        source = html.escape(page.read_text(encoding="utf-8"))
    return (
        f'<iframe title="runchart" sandbox="allow-scripts" style="{_FRAME_STYLE}" '
        f'srcdoc="{source}"></iframe>'
    )


def as_text(arguments: Sequence[StrPath]) -> str | None:
    """The run's summary, for a console, or None if it is gone."""
    try:
        return run("summary", *arguments).decode(errors="replace").rstrip()
    except RunchartError:
        return None


def _execute(shell: Any, cell: str) -> object:
    """Runs a cell, and returns the value of its last line. An exception stays the cell's own."""
    source = shell.transform_cell(cell)
    name = shell.compile.cache(source)
    module = shell.transform_ast(shell.compile.ast_parse(source, filename=name))
    last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
    exec(shell.compile(module, name, "exec"), shell.user_global_ns, shell.user_ns)
    if not last:
        return None
    code = shell.compile(ast.Expression(last.value), name, "eval")
    return eval(code, shell.user_global_ns, shell.user_ns)


def register_magic(shell: Any, tracker_class: type[Any]) -> None:
    from IPython.core.error import UsageError
    from IPython.display import display

    parser = argparse.ArgumentParser(prog="%%runchart", add_help=False)
    parser.add_argument("name", nargs="?")
    parser.add_argument("-o", "--output")
    parser.add_argument("-i", "--interval", type=float, default=0.05)

    def runchart(line: str, cell: str) -> object:
        """Records the cell, and shows the run: %%runchart [-o FILE] [-i SECONDS] [NAME]

        The tracker is left in the variable NAME.
        """
        try:
            options = parser.parse_args(shlex.split(line))
        except (SystemExit, ValueError):
            raise UsageError(parser.format_usage().strip()) from None
        tracker = tracker_class(options.interval, path=options.output)
        if options.name:
            shell.user_ns[options.name] = tracker
        try:
            with tracker:
                return _execute(shell, cell)
        finally:
            display(tracker)

    shell.register_magic_function(runchart, "cell")
