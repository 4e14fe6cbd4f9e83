"""From the runtime's return addresses, and the simulator's file names, to the learner's lines."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from ladder.compiler import Place, loaded_modules

Places = dict[int, Place | None]

_located: dict[tuple[str, int], Place | None] = {}


def locate_sites(report: dict[str, Any]) -> Places:
    """For each site, the innermost of its chain of calls that is in the learner's files."""
    keys = [(site["library"], site["offset"]) for site in report["sites"]]
    missing = defaultdict(list)
    for library, offset in set(keys) - _located.keys():
        missing[library].append(offset)
    for module in loaded_modules():
        if offsets := missing.get(str(module.binary.path)):
            for offset, place in zip(offsets, module.binary.locate(offsets), strict=True):
                _located[str(module.binary.path), offset] = place
    places: Places = {}
    for number, site in enumerate(report["sites"]):  # a caller comes before what it calls
        places[number] = _located.get(keys[number]) or places.get(site["caller"])
    return places


def locate_source(file: str, line: int) -> Place | None:
    for module in loaded_modules():
        for name, text in module.binary.recipe.files.items():
            if module.backend == "simulator" and Path(name).name == Path(file).name:
                lines = text.split("\n")
                if 0 < line <= len(lines):
                    return Place(name, line, lines[line - 1].strip())
    return None
