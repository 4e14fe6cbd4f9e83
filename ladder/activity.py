"""Lets slow work say what it is doing, without knowing who is watching."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

watchers: list[Callable[[str], AbstractContextManager[object]]] = []


@contextmanager
def doing(description: str) -> Iterator[None]:
    with ExitStack() as stack:
        for watch in watchers:
            stack.enter_context(watch(description))
        yield
