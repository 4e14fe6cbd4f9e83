"""A size-bounded store of build products, safe against killed and simultaneous builds."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from torch.utils.cpp_extension import get_default_build_root

from ladder import activity
from ladder.compiler.errors import BuildError

DEFAULT_GIGABYTES = 8
IN_USE_SECONDS = 600  # an entry touched this recently may be feeding a running compiler


def folder() -> Path:
    usual = Path(get_default_build_root(), "kernel-ladder")
    return Path(os.environ.get("LADDER_CACHE") or usual).absolute()


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def entry(key: str, produce: Callable[[Path], None], description: str) -> Path:
    """The folder that `produce` filled for this key, now or earlier.

    Each attempt works in a folder of its own, and a link publishes it once it is whole. The lock
    only saves duplicate work, and the system drops it when its holder dies.
    """
    link = folder() / key
    try:
        if not link.exists():
            folder().mkdir(parents=True, exist_ok=True)
            with activity.doing(description), FileLock(folder() / f"{key}.lock"):
                if not link.exists():
                    _publish(link, produce)
                    prune()
    except OSError as error:
        raise BuildError(
            f"Cannot write to the build cache at {folder()}: {error.strerror}. "
            "Free some space, or set LADDER_CACHE to a folder that you can write to."
        ) from None
    with suppress(OSError):  # a read-only cache still serves what it has
        os.utime(link)
    return link.resolve()


def begun(key: str) -> bool:
    return (folder() / key).exists() or (folder() / f"{key}.lock").exists()


def _publish(link: Path, produce: Callable[[Path], None]) -> None:
    work = Path(tempfile.mkdtemp(prefix=f"{link.name}.", suffix=".build", dir=link.parent))
    try:
        produce(work)
        (work / "bytes").write_text(str(_measure(work)))
        link.unlink(missing_ok=True)
        link.symlink_to(work.name)
    except BaseException:
        shutil.rmtree(work, ignore_errors=True)
        raise


def _measure(work: Path) -> int:
    return sum(path.stat().st_size for path in work.rglob("*"))


def prune() -> None:
    """Drop what killed builds left, then the least recently used entries over the limit."""
    room = float(os.environ.get("LADDER_CACHE_GB", DEFAULT_GIGABYTES)) * 1e9
    entries = []
    for work in folder().glob("*.build"):
        with suppress(FileNotFoundError):  # another process is pruning too
            noted = (work / "bytes").read_text() if (work / "bytes").exists() else ""
            entries.append((work.stat().st_mtime, int(noted or 0), work))
    for used, size, work in sorted(entries, reverse=True):
        room -= size
        if (room < 0 or size == 0) and time.time() - used > IN_USE_SECONDS:
            link = work.with_name(work.name.split(".")[0])
            if link.resolve() == work.resolve():
                link.unlink(missing_ok=True)
                link.with_suffix(".lock").unlink(missing_ok=True)
            shutil.rmtree(work, ignore_errors=True)
