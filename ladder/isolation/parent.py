"""Asks a fork server for a child, and watches it until it ends or passes a limit."""

import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import psutil
import torch

from ladder import activity
from ladder.compiler import PLAIN, Variant
from ladder.isolation import transport
from ladder.isolation.outcome import KernelFailure, Limits, Outcome

POLL_SECONDS = 0.02
OUTPUT_BYTES = 2**18
# The clock counts CPU time, so that a busy machine causes no timeout; a child that is asleep or
# deadlocked gets this many times as long.
IDLE_ALLOWANCE = 6


class _Server:
    def __init__(self, variant: Variant) -> None:
        self.requests, theirs = socket.socketpair()
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        search_path = [str(Path(__file__).parents[2]), *filter(None, [os.getenv("PYTHONPATH")])]
        environment = {"PYTHONPATH": os.pathsep.join(search_path), **dict(variant.environment)}
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-uPm", "ladder.isolation.server", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=self.log,
                stderr=self.log,
                start_new_session=True,  # Ctrl-C is for the parent to handle
            )


_servers: dict[object, _Server] = {}
_starting = threading.Lock()


def _server(variant: Variant) -> _Server:
    key = variant.environment
    with _starting:
        if key not in _servers or _servers[key].process.poll() is not None:
            _servers[key] = _Server(variant)
        return _servers[key]


def warm(variant: Variant = PLAIN) -> None:
    """Start this variant's server, so that it imports torch while something else goes on."""
    _server(variant)


def run(
    function: Callable[..., Any],
    *args: Any,
    variant: Variant = PLAIN,
    limits: Limits | None = None,
    preload: Sequence[str] = (),
) -> Outcome:
    """Call `function(*args)` in a child, where every build is loaded as `variant`.

    `preload` names slow imports for the server to make once, for this child and all later ones.
    """
    call = transport.pack((function, args), with_builds=True)
    server = _server(variant)
    outcome = Outcome(limits or Limits())
    (leash, far_leash), (calls, far_calls), (output, far_output) = Pipe(), Pipe(), Pipe(False)
    with leash, calls, output:
        try:
            with far_leash, far_calls, far_output:
                descriptors = [end.fileno() for end in (far_leash, far_calls, far_output)]
                socket.send_fds(
                    server.requests, [" ".join(["torch", *preload]).encode()], descriptors
                )
            pid = leash.recv()
        except (EOFError, OSError):
            server.log.seek(0)
            log = server.log.read().decode(errors="replace")[-2000:]
            raise KernelFailure(f"The {variant.name} child process did not start. {log}") from None
        with suppress(OSError):  # a child that dies this early is reported like any other
            environment = os.environ | dict(variant.environment) | {"LD_PRELOAD": ""}
            calls.send((variant, os.getcwd(), sys.path, environment, torch.get_num_threads()))
            transport.send(calls, call)
        _Watch(pid, outcome).follow(leash, calls, output)
    return outcome


class _Watch:
    def __init__(self, pid: int, outcome: Outcome) -> None:
        self.pid, self.outcome = pid, outcome
        self.printed = bytearray()
        self.pauses: list[ExitStack] = []
        self.since = time.monotonic(), 0.0

    def follow(self, leash: Connection, calls: Connection, output: Connection) -> None:
        """Returning drops the leash, which kills a child that is still running."""
        sources = [output, calls, leash]
        try:
            while not self._past_a_limit():
                ready = wait(sources, POLL_SECONDS)
                for source, read in ((output, self._read_output), (calls, self._read_message)):
                    if source in ready:
                        try:
                            read(source)
                        except (EOFError, ConnectionError):
                            sources.remove(source)
                if ready == [leash]:
                    with suppress(EOFError):
                        code = leash.recv()
                        self.outcome.signal = -code if code < 0 else None
                    break
                answered = self.outcome.status in ("returned", "raised")
                if answered and not (output in sources and output.poll()):
                    break  # no need to wait while the system frees its memory
        finally:
            while self.pauses:
                self.pauses.pop().close()
        self.outcome.output = self.printed.decode(errors="replace")

    def _read_output(self, output: Connection) -> None:
        if not (chunk := os.read(output.fileno(), 2**16)):
            raise EOFError
        self.printed += chunk
        del self.printed[OUTPUT_BYTES // 2 : -OUTPUT_BYTES // 2]

    def _read_message(self, calls: Connection) -> None:
        kind, item, self.outcome.recipes = transport.unpack(transport.receive(calls))
        self.since = time.monotonic(), self._usage()[0]
        if kind == "note":
            self.outcome.notes.append(item)
        elif kind == "pause":
            self.pauses.append(ExitStack())
            self.pauses[-1].enter_context(activity.doing(item))
        elif kind == "resume" and self.pauses:
            self.pauses.pop().close()
        elif kind == "returned":
            self.outcome.status, self.outcome.value = kind, item
        elif kind == "raised":
            self.outcome.status, self.outcome.error = kind, item

    def _usage(self) -> tuple[float, int]:
        try:
            child = psutil.Process(self.pid)
            return sum(child.cpu_times()[:2]), child.memory_info().rss
        except psutil.Error:
            return 0.0, 0

    def _past_a_limit(self) -> bool:
        busy, memory = self._usage()
        elapsed = time.monotonic() - self.since[0]
        spent = max(min(elapsed, busy - self.since[1]), elapsed / IDLE_ALLOWANCE)
        if memory > self.outcome.limits.memory:
            self.outcome.status = "memory"
        elif spent > self.outcome.limits.seconds and not self.pauses:
            self.outcome.status = "timeout"
        return self.outcome.status in ("memory", "timeout")
