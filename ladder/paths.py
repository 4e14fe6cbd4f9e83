"""Where the course's own files and the learner's copy of them are."""

import os
import runpy
from pathlib import Path
from types import SimpleNamespace

_PACKAGE = Path(__file__).resolve().parent
# notebooks/, kernels/ and solutions/: inside an installed wheel, beside the package in a checkout.
MATERIAL = _PACKAGE / "material" if (_PACKAGE / "material").is_dir() else _PACKAGE.parent
FIRST_LESSON = "notebooks/00_start.ipynb"


def home() -> Path:
    """The learner's folder: the one course folder inside this one, or the nearest around it."""
    if chosen := os.environ.get("LADDER_HOME"):
        return Path(chosen)
    here = Path.cwd()
    around = [here, *here.parents]
    below = [marker.parent for marker in here.glob("*/.ladder")]
    made = [folder for folder in around if (folder / ".ladder").is_dir()]
    originals = [folder for folder in around if (folder / FIRST_LESSON).exists()]
    return [*(below if len(below) == 1 and here not in made else []), *made, *originals, here][0]


def stage(name: str) -> Path:
    """A file under kernels/, such as "block_sum/2_item.cpp"; the learner's copy comes first."""
    for root in (home(), MATERIAL):
        if (path := root / "kernels" / name).exists():
            return path
    near = sorted(path.name for path in (MATERIAL / "kernels" / name).parent.glob("[!_]*"))
    raise FileNotFoundError(f"There is no kernels/{name}. That folder has: {', '.join(near)}")


def load(path: Path) -> SimpleNamespace:
    """What a Python file defines. Stage names start with a digit, so `import` cannot name them."""
    names = runpy.run_path(str(path))
    return SimpleNamespace(**{name: names[name] for name in names if not name.startswith("__")})
