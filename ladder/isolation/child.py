"""The life of one forked child: take a call, make it, report back."""

import ctypes
import os
import pickle
import resource
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any

import torch

from ladder import activity
from ladder.compiler import loaded_modules, module
from ladder.isolation import transport

_parent: Connection | None = None
_sending = threading.Lock()
_libc = ctypes.CDLL(None)


def note(item: Any) -> None:
    """Send `item` to the parent now, so that it survives a crash, and restart the time limit."""
    _tell("note", item)


def _tell(kind: str, item: Any) -> None:
    if _parent:
        recipes = [loaded.binary.recipe for loaded in loaded_modules()]
        parts = transport.pack((kind, item, recipes))
        with _sending:
            _libc.fflush(None)
            transport.send(_parent, parts)


@contextmanager
def _off_the_clock(description: str) -> Iterator[None]:
    _tell("pause", description)
    try:
        yield
    finally:
        _tell("resume", None)


def _portable(error: BaseException) -> BaseException:
    """The error, or its text if it would not survive the trip, with its traceback as text."""
    frames = "".join(traceback.format_tb(error.__traceback__)[1:])
    try:
        error = pickle.loads(pickle.dumps(error))
    except Exception:
        error = RuntimeError(f"{type(error).__name__}: {error}")
    if not isinstance(error, Exception):  # sys.exit() must not end the parent too
        error = RuntimeError(f"The code raised {error!r}")
    error.child_traceback = frames  # type: ignore[attr-defined]
    return error


def serve(parent: Connection, output: int) -> None:
    global _parent
    _parent = parent
    os.dup2(output, 1)
    os.dup2(output, 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        module.child_variant, folder, sys.path[:], environment, threads = parent.recv()
        parts = transport.receive(parent)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        if threads != torch.get_num_threads():
            torch.set_num_threads(threads)
        torch.default_generator.seed()  # or every child would draw what the last one drew
        activity.watchers.append(_off_the_clock)
        function, args = transport.unpack(parts)
        del parts
        _tell("resume", None)
        _tell("returned", function(*args))
    except BaseException as error:
        _tell("raised", _portable(error))
