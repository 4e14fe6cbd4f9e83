import errno
import os
import secrets
import signal
import subprocess
import sys
import time

import psutil
import pytest
import torch

import ladder
from ladder.compiler import Recipe, cache, compile_recipe


def start_building(source):
    script = f"import ladder; print(ladder.build({source!r}, ['f']).f())"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return psutil.Popen([sys.executable, "-c", script], text=True, **pipes)


def new_source():
    return f"int f() {{ return 7; }} // {secrets.token_hex()}"


def wait_for_the_compiler(process):
    while process.poll() is None:
        try:
            running = process.children(recursive=True)
            if any("./cell.cpp" in child.cmdline() for child in running):
                return running
        except psutil.NoSuchProcess:
            pass
        time.sleep(0.02)
    pytest.fail(f"it never compiled: {process.communicate()}")


def alive(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while any(map(running, processes)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return list(filter(running, processes))


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_the_build_after_an_interrupted_one_just_works(interruption):
    process = start_building(source := new_source())
    helpers = wait_for_the_compiler(process)
    process.send_signal(interruption)
    process.communicate()
    assert process.returncode != 0
    assert ladder.build(source, ["f"]).f() == 7
    assert not alive(helpers)


def test_two_processes_build_the_same_source_at_once():
    source = new_source()
    processes = [start_building(source) for _ in range(2)]
    assert [process.communicate()[0] for process in processes] == ["7\n", "7\n"]


def test_a_library_cached_under_another_torch_is_not_reused(monkeypatch):
    keys = []
    monkeypatch.setattr(cache, "entry", lambda key, *_: keys.append(key) or cache.folder())
    recipe = Recipe.of("int f();")
    for version in (torch.__version__, torch.__version__, "2.0.0"):
        monkeypatch.setattr(torch, "__version__", version)
        compile_recipe(recipe)
    assert keys[0] == keys[1] != keys[2]


@pytest.fixture
def small_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LADDER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def fill(work):
    (work / "data").write_bytes(bytes(1000))


def test_a_cache_that_cannot_be_written_says_what_to_do(small_cache):
    small_cache.write_text("a file, since permissions do not stop root")
    with pytest.raises(ladder.BuildError, match="set LADDER_CACHE"):
        ladder.build(new_source())


def test_a_full_disk_says_so_and_leaves_nothing_half_made(small_cache):
    def overflow(work):
        fill(work)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with pytest.raises(ladder.BuildError, match="No space left"):
        cache.entry("key", overflow, "")
    assert not list(small_cache.glob("*.build"))
    assert (cache.entry("key", fill, "") / "data").exists()


def test_the_least_recently_used_entries_go_first(small_cache, monkeypatch):
    entries = {key: cache.entry(key, fill, "") for key in "abc"}
    for age, entry in enumerate(reversed(entries.values()), start=1):
        os.utime(entry, (0, time.time() - 3600 * age))
    cache.entry("a", fill, "")
    monkeypatch.setenv("LADDER_CACHE_GB", "3.5e-6")
    cache.entry("d", fill, "")
    assert [key for key in "abcd" if (small_cache / key).exists()] == ["a", "c", "d"]
    assert not entries["b"].exists()
