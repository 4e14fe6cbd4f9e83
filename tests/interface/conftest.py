import contextlib
import json
import os
import subprocess
import time

import psutil
import pytest


@pytest.fixture
def serving(tmp_path):
    """Runs a `ladder lab` command, and gives what Jupyter records about the server."""

    @contextlib.contextmanager
    def serve(*command, cwd):
        folders = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("RUNTIME", "CONFIG")}
        environment = {
            k: v for k, v in os.environ.items() if k not in ("LADDER_QUIET", "LADDER_HOME")
        }
        offline = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
        offline.append("--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate")
        with (tmp_path / "lab.log").open("w+") as log:
            server = psutil.Popen(
                [*command, "--no-browser", *offline],
                cwd=cwd,
                env=environment | folders,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
            try:
                while "is running at" not in (tmp_path / "lab.log").read_text():
                    assert server.poll() is None, (tmp_path / "lab.log").read_text()
                    time.sleep(0.1)
                yield json.loads(next(tmp_path.glob("RUNTIME/jpserver-*.json")).read_text())
            finally:
                server.terminate()
                server.wait()

    return serve
