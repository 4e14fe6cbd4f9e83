"""A process that has imported torch once, and forks a child for each request.

It never runs a parallel operator itself: a child forked after one would hang.
"""

import gc
import os
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, wait

from ladder.compiler import BuildError, toolchain
from ladder.isolation import child

# Each child has a leash to the parent. Its pid and then its exit code go down the leash; when the
# parent lets go, by choice or by dying, the child is killed.
_leashes: dict[int, Connection] = {}


def _kill_group(pid: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def _fork(descriptors: list[int], requests: socket.socket) -> None:
    leash, calls, output = descriptors
    pid = os.fork()
    if pid == 0:
        try:
            os.setpgid(0, 0)
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            requests.close()
            for inherited in (Connection(leash), *_leashes.values()):
                inherited.close()
            child.serve(Connection(calls), output)
        finally:
            os._exit(0)
    with suppress(OSError):
        os.setpgid(pid, pid)  # on both sides, so that neither order misses a kill
    os.close(calls)
    os.close(output)
    _leashes[pid] = Connection(leash)
    with suppress(OSError):
        _leashes[pid].send(pid)


def _reap(dropped: list[Connection]) -> None:
    for pid, leash in list(_leashes.items()):
        if leash in dropped:
            _kill_group(pid)
        ended, status = os.waitpid(pid, 0 if leash in dropped else os.WNOHANG)
        if ended:
            _kill_group(pid)  # whatever it started
            with _leashes.pop(pid), suppress(OSError):
                leash.send(os.waitstatus_to_exitcode(status))


def serve(requests: socket.socket) -> None:
    child_ended, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno())
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        ready = wait([requests, child_ended, *_leashes.values()])
        if child_ended in ready:
            child_ended.recv(4096)
        _reap([leash for leash in _leashes.values() if leash in ready])
        if requests in ready:
            preload, descriptors, _, _ = socket.recv_fds(requests, 1024, 3)
            if not descriptors:
                return _reap(list(_leashes.values()))
            for name in preload.decode().split():
                import_module(name)
            gc.freeze()  # a child's collector would otherwise copy every page of ours
            _fork(descriptors, requests)


if __name__ == "__main__":
    os.environ.pop("LD_PRELOAD", None)  # meant for this process, not for compilers that it starts
    with suppress(BuildError):
        toolchain.fingerprint()  # so that no child has to work it out
    serve(socket.socket(fileno=int(sys.argv[1])))
