"""Tables and signs of life for the command line."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_errors = Console(stderr=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    columns = (Column(name, overflow="fold") for name in header)
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))  # as Text, so that brackets are not read as markup
    console = Console()
    (console if console.is_terminal else Console(width=240)).print(table)


@contextmanager
def spinner(description: str) -> Iterator[None]:
    if _errors.is_terminal and threading.current_thread() is threading.main_thread():
        with _errors.status(Text(description)):
            yield
    else:
        yield
