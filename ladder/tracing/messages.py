"""Puts the runtime's findings into words that are the same on every run."""

import math
from typing import Any

from ladder.tracing.counts import Dim3, Launch
from ladder.tracing.places import Places, locate_source
from ladder.tracing.results import Fault

Finding = dict[str, Any]

ACCESSES = ("load", "store", "atomic", "atomic")  # by the runtime's Op
VERBS = {"load": "reads", "store": "writes", "atomic": "atomically updates"}


def explain(findings: list[Finding], places: Places, launches: list[Launch]) -> list[Fault]:
    """One fault for each kind and set of lines."""
    # With a barrier missing, a thread also reads what a later one has yet to write.
    explained = [f.get("buffer") for f in findings if f["kind"] == "data-race"]
    faults: dict[object, Fault] = {}
    for finding in findings:
        kind = finding["kind"]
        launch = launches[finding["launch"]] if finding["launch"] >= 0 else None
        if kind == "uninitialised-read":
            if finding["buffer"] in explained:
                continue
            explained.append(finding["buffer"])  # later reads of it follow from this one
        if message := finding.get("message"):  # the simulator's own
            place, other = locate_source(**finding["source"]), locate_source(**finding["other"])
            if "thread" in finding:
                message += f", in {_thread(finding['thread'], launch)}"
            message += "."
        else:
            place = places[finding["access"]["site"]]
            other = places[finding["rival"]["site"]] if "rival" in finding else None
            message = _message(finding, places, launch)
        faults.setdefault((kind, frozenset([place, other])), Fault(kind, message, place, other))
    return list(faults.values())


def _message(finding: Finding, places: Places, launch: Launch | None) -> str:
    def who(access: Finding) -> str:
        return f"{_thread(access['thread'], launch)} {VERBS[ACCESSES[access['op']]]}"

    def where(access: Finding) -> str:
        place = places[access["site"]]
        return f" on line {place.line}" if place else ""

    kind, access, buffer = finding["kind"], finding["access"], finding.get("buffer")
    if rival := finding.get("rival"):
        both = f"{who(access)} {_target(finding)}{where(access)}, and {who(rival)} it{where(rival)}"
        if kind == "same-value-writes":
            return f"{both}, with the same value. One of them would do."
        return f"{both}, with nothing to order the two."
    # Outside a launch, which thread it was says little.
    subject = who(access) if launch else f"this line {VERBS[ACCESSES[access['op']]]}"
    if kind == "host-pointer":
        return (
            f"{subject} host memory, which a GPU cannot reach. A plain accessor points at sizes on "
            "the host, and a std::vector keeps its data there: use a packed accessor or a tensor."
        )
    if not buffer:
        return f"{subject} {'a null pointer' if finding['null'] else 'outside every allocation'}."
    endings = {
        "out-of-bounds": _bounds(finding["offset"], buffer),
        "use-after-free": ", after it was freed",
        "misaligned": f", at an address that is not a multiple of {finding['bytes']}",
        "uninitialised-read": " before any thread of its block has written it",
    }
    return f"{subject} {_target(finding)}{endings[kind]}."


def _thread(number: int, launch: Launch | None) -> str:
    if not launch:
        return f"thread {number}"
    block, thread = divmod(number, math.prod(launch.block))
    return f"thread {_index(thread, launch.block)} of block {_index(block, launch.grid)}"


def _index(number: int, extent: Dim3) -> str:
    """As CUDA counts: x first, and only the dimensions that the launch uses."""
    x, y, z = number % extent[0], number // extent[0] % extent[1], number // (extent[0] * extent[1])
    return f"({x}, {y}, {z})" if extent[2] > 1 else f"({x}, {y})" if extent[1] > 1 else str(x)


def _target(finding: Finding) -> str:
    if not (buffer := finding.get("buffer")):
        return "a variable or buffer that the threads share"
    offset, size, name = finding["offset"], finding["bytes"], buffer["name"]
    if size == buffer["itemsize"] and offset % size == 0:
        return f"element {offset // size} of {name}'s storage"
    owner = name or "memory allocated by the call"
    return f"{size} bytes at byte {offset} of {'__shared__ ' * buffer['shared']}{owner}"


def _bounds(offset: int, buffer: Finding) -> str:
    if offset < 0:
        return ", before its start"
    count = buffer["itemsize"] and buffer["bytes"] // buffer["itemsize"]
    elements = f"{count} element{'s' * (count != 1)}, " if buffer["itemsize"] else ""
    return f", past its end ({elements}{buffer['bytes']} bytes)"
