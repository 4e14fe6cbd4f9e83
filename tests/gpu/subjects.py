"""What runs on the card. `python -m tests.gpu.subjects JOB NAME` runs one, for NVIDIA's tools.

Inputs go to each module's own device, so all of this can be rehearsed on the simulator.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import torch

import ladder
from ladder.compiler import Recipe, compile_recipe
from ladder.course import catalogue
from ladder.course.attempt import Attempt
from tests.cuda import stages

MISTAKES = Path(__file__).parents[1] / "checking" / "catalogue.cu"
SOLUTIONS = [name for name, e in catalogue.exercises().items() if e.solution.suffix == ".cu"]
RIGHT = stages.STAGES + SOLUTIONS

# Compute Sanitizer's check for each kernel of the catalogue, and whether it should object.
# It does not cover races in global memory, unwritten shared memory or the choice of stream.
VERDICTS = [
    ("memcheck", "twice", False),
    ("memcheck", "twice_tiled", False),
    ("memcheck", "twice_packed_accessor", False),
    ("memcheck", "twice_unguarded", True),
    ("memcheck", "twice_past_the_tile", True),
    ("memcheck", "twice_plain_accessor", True),
    ("memcheck", "twice_vector", True),
    ("launches", "twice", False),
    ("launches", "twice_one_block", True),
    ("launches", "twice_greedy", True),
    ("racecheck", "total", False),
    ("racecheck", "total_early", True),
    ("racecheck", "total_refilling", True),
    ("synccheck", "twice_tiled", False),
    ("synccheck", "twice_diverging", True),
]
MISTAKE_LENGTH = 1030  # past one block, and not a whole number of them


def _shuffle():
    return torch.rand(2048, 256), 1, torch.randperm(256)


def _clouds():
    return torch.rand(2, 1024, 3), torch.rand(2, 512, 3)


# The lessons' kernels, with arguments on which to count their traffic.
COUNTED = {
    "block_sum/5_packed.cu": lambda: (torch.rand(4096, 100), 16),
    "cube_select/3_packed.cu": lambda: (torch.rand(2, 512, 3), 0.2),
    "index_select/3_down_columns.cu": _shuffle,
    "index_select/4_along_rows.cu": _shuffle,
    "index_select/6_tuned.cu": _shuffle,
    "add/5_tuned.cu": lambda: (torch.rand(2**18), torch.rand(2**18)),
    "three_nn/5_per_query.cu": _clouds,
    "three_nn/6_tiled.cu": _clouds,
    "transposed square": lambda: (torch.rand(512, 512), False),
    "transposed padded": lambda: (torch.rand(512, 512), True),
}


class Subject(NamedTuple):
    function: Any
    device: str
    cases: list[tuple]
    reference: Any = None
    assert_same: Any = stages.assert_same


def _attempt(name):
    exercise = catalogue.exercise(name)
    return Attempt(exercise, exercise.solution.read_text())


def compile_all():
    """Side by side, since nvcc takes a while over each."""
    recipes = [Recipe.of(stages.KERNELS / stage) for stage in stages.STAGES]
    recipes += [Recipe.of(MISTAKES), *(_attempt(name).recipe for name in SOLUTIONS)]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(compile_recipe, recipes))


def right(name, count=30):
    """A stage or a solution."""
    if name in stages.STAGES:
        cases, device = list(stages.arguments(name, count)), stages.module(name).device
        return Subject(stages.function(name), device, cases, stages.reference(name))
    attempt = _attempt(name)
    task = getattr(
        import_module(f"ladder.course.lessons.lesson_{attempt.exercise.lesson[:2]}"), name
    )
    torch.manual_seed(0)
    close = partial(torch.testing.assert_close, check_device=False)
    cases = list(task.inputs())
    return Subject(attempt.function(), attempt.module.device, cases, task.reference, close)


def mistake(name):
    module = ladder.build(MISTAKES)
    return Subject(getattr(module, name), module.device, [(torch.ones(MISTAKE_LENGTH),)])


def counted(name):
    if name in stages.STAGES:
        module, function = stages.module(name), stages.operator(name)
    else:
        function = name.split()[0]
        body = next(body for _, magic, body in stages.notebook_cells() if function in magic)
        module = ladder.build("\n" + body, [function], cuda=True)
    torch.manual_seed(0)
    return Subject(getattr(module, function), module.device, [COUNTED[name]()])


def run(subject):
    for args in subject.cases:
        got = subject.function(*stages.on_device(args, subject.device))
        if subject.reference:
            subject.assert_same(got, subject.reference(*args))
    if subject.device == "cuda":
        torch.cuda.synchronize()


def main(job, *names):
    for name in names:
        if job == "mistake":
            subject = mistake(name)
            with suppress(RuntimeError):  # the verdict is the tool's to give
                run(subject)
        else:
            run(right(name, count=12) if job == "right" else counted(name))


if __name__ == "__main__":
    main(*sys.argv[1:])
