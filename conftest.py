import os
import signal
import tempfile

import pytest

NOTEBOOK_ONLY_DIFFERENCES = ("text/html", "evalue")  # timings, and each compiler's own wording


def pytest_configure(config):
    # A shell's background jobs ignore SIGINT, and so would the children that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ["LADDER_QUIET"] = "1"
    if "gpu" not in config.option.markexpr.replace("not gpu", ""):
        os.environ["LADDER_SIMULATE"] = "1"


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += NOTEBOOK_ONLY_DIFFERENCES


@pytest.fixture(autouse=True)
def empty_progress(tmp_path, monkeypatch):
    monkeypatch.setenv("LADDER_HOME", str(tmp_path / "home"))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Give each notebook an empty progress folder; its kernel starts with its first cell."""
    if item.path.suffix == ".ipynb" and not hasattr(item.parent, "home"):
        item.parent.home = tempfile.TemporaryDirectory()
        item.config.add_cleanup(item.parent.home.cleanup)
        os.environ["LADDER_HOME"] = item.parent.home.name
