"""The two routes of someone who has no checkout, into a path with a space and an accent."""

import os
import shutil
import site
import subprocess
import sys
import urllib.error
import urllib.request
import venv
from pathlib import Path

import pytest

from ladder.paths import MATERIAL

PIP = "-m", "pip", "--disable-pip-version-check"
OFFLINE = "--quiet", "--no-deps", "--no-index", "--no-build-isolation"


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=MATERIAL).splitlines():
        if (MATERIAL / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(MATERIAL / name, folder / name)
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.com"
    for step in (["init", "-q"], ["add", "-f", "."], ["commit", "-qm", "Snapshot"]):
        run(*git, *step, cwd=folder)
    return folder


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_lays_out_the_course_and_opens_it(
    route, repository, tmp_path, serving, monkeypatch
):
    monkeypatch.delenv("LADDER_HOME")
    (place := tmp_path / "mon cours é").mkdir()
    venv.create(place / "env", symlinks=True)
    python, ladder = place / "env/bin/python", place / "env/bin/ladder"
    # Borrow the dependencies. Their own .pth files, which lead to the checkout, are not followed.
    packages = next(place.glob("env/lib/python*/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    os.makedirs(place / "env/share/jupyter")
    (place / "env/share/jupyter/lab").symlink_to(Path(sys.prefix, "share/jupyter/lab"))
    source = f"git+{repository.as_uri()}"
    if route == "wheel":
        run(sys.executable, *PIP, "wheel", *OFFLINE, "-w", tmp_path, repository)
        source = next(tmp_path.glob("*.whl"))
    run(python, *PIP, "install", *OFFLINE, "--ignore-installed", source, cwd=place)

    assert run(python, "-c", "import ladder; print(ladder.__file__)", cwd=place).startswith(
        str(place)
    )
    assert (place / "env/share/jupyter/labextensions/kernel-ladder/package.json").exists()
    run(ladder, "init", "ma copie", cwd=place)
    run(ladder, "new", "my_operator", cwd=place)
    assert (place / "my_operator/.gitignore").exists()
    assert "Hint 1 of 3" in run(ladder, "hint", cwd=place)
    assert run(ladder, "solution", cwd=place).startswith("//")
    assert (place / "ma copie/.ladder/progress.json").exists()

    with serving(ladder, "lab", cwd=place) as server:
        assert server["hostname"] == "127.0.0.1"
        lesson = server["url"] + "api/contents/notebooks/00_start.ipynb"
        with urllib.request.urlopen(f"{lesson}?token={server['token']}") as reply:
            assert b"%%kernel" in reply.read()
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(lesson)

    if route == "wheel":  # once is enough: another location means new precompiled headers
        script = "import ladder, torch; print(ladder.ops.block_sum(torch.ones(3, 1), 2).tolist())"
        cache = os.environ | {"LADDER_CACHE": str(place / "le cache")}
        assert run(python, "-c", script, cwd=place, env=cache) == "[[2.0], [1.0]]\n"
