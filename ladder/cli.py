"""The `ladder` command. Each handler imports what it needs, so the quick ones stay quick."""

import argparse
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import ladder
from ladder import activity, bench, course, paths
from ladder.course import catalogue

Options = argparse.Namespace
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


def lab(options: Options) -> None:
    """open the course in JupyterLab"""
    from ladder.course.workspace import open_lab

    open_lab(options.folder or paths.home(), options.jupyter)


def init(options: Options) -> None:
    """lay out the course in a folder, overwriting nothing"""
    from ladder.course.workspace import lay_out

    added, kept = lay_out(options.folder)
    for path in kept:
        print(f"Kept your {path}")
    print(f"Added {len(added)} files. Next: ladder lab {shlex.quote(str(options.folder))}")


def doctor(options: Options) -> bool:
    """check the compiler, OpenMP, sanitizers and CUDA"""
    print(diagnosis := ladder.doctor())
    return diagnosis.ok


def progress(options: Options) -> None:
    """show which exercises are solved"""
    print(course.progress())


def hint(options: Options) -> None:
    """show one more hint"""
    print(course.hint(options.exercise))


def solution(options: Options) -> None:
    """show a solution, with its reasoning"""
    print(course.solution(options.exercise))


def reset(options: Options) -> None:
    """put stubs back in your notebook, keeping a copy of it"""
    from ladder.course.cells import restore_stubs

    exercises = catalogue.select(options.name)
    copy = restore_stubs(exercises)
    for exercise in exercises:
        course.reset(exercise.name)
    print(f"Reset {', '.join(e.name for e in exercises)}. Your notebook as it was: {copy}")
    print("If it is open, choose File > Reload Notebook from Disk.")


def grade(options: Options) -> bool:
    """re-check the exercises in learners' notebooks"""
    from ladder.course import grading
    from ladder.display import marks

    writers = {"csv": marks.write_csv, "junit": marks.write_junit, "html": marks.write_html}
    reports = [(write, path) for name, write in writers.items() if (path := vars(options)[name])]
    for _, path in reports:  # before the long part
        if path.suffix == ".ipynb":
            raise course.CourseError(f"{path} is a notebook, and a report would overwrite it.")
        path.parent.mkdir(parents=True, exist_ok=True)
    results = grading.grade(options.paths)
    marks.print_table(results)
    for write, path in reports:
        write(results, path)
    return all(mark.status == "solved" for mark in results)


def check(options: Options) -> bool:
    """check the kernels in a file against a Python reference"""
    from ladder.checking import check_file

    try:
        reports = check_file(options.files, options.reference, options.function, options.large)
    except ladder.BuildError as error:
        print(error)
        return False
    except (ValueError, TypeError) as error:
        raise course.CourseError(str(error)) from None
    print("\n\n".join(f"{name}\n{report}" for name, report in reports.items()))
    return all(reports.values())


def run_bench(options: Options) -> bool:
    """measure the speed targets on this machine"""
    from ladder.bench.runner import run

    return run(options.suites, options.markdown)


def new(options: Options) -> None:
    """start a project that ships an operator of your own"""
    from ladder.course.project import create_project

    print(f"Wrote {create_project(options.name, Path())}. Its README.md says what to do next.")


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser("ladder", description="A course on fast, correct kernels.")
    commands = main.add_subparsers(metavar="COMMAND", required=True)

    def command(handler: Callable[[Options], bool | None]) -> Callable[..., Any]:
        name, summary = handler.__name__.removeprefix("run_"), handler.__doc__
        own = commands.add_parser(name, help=summary, description=summary)
        own.set_defaults(handler=handler)
        return own.add_argument

    command(lab)("folder", nargs="?", type=Path, help="options after it go to JupyterLab")
    command(init)("folder", type=Path)
    command(doctor)
    command(progress)
    for handler in (hint, solution):
        command(handler)("exercise", nargs="?", help="default: the first unsolved one")
    command(reset)("name", help="an exercise, or a lesson's number")
    add = command(grade)
    add("paths", nargs="+", type=Path, metavar="PATH", help="notebooks, or folders of them")
    for report in ("csv", "junit", "html"):
        add(f"--{report}", type=Path, metavar="FILE", help="also write this report")
    add = command(check)
    add("files", nargs="+", type=Path, metavar="FILE", help="the sources of one build")
    add("--reference", type=Path, required=True, metavar="FILE.py")
    add("--function", help="default: each one that the reference file defines")
    add("--large", action="store_true", help="also try more than 2**31 elements")
    add = command(run_bench)
    add("suites", nargs="*", metavar="SUITE", help=f"default: all of {', '.join(bench.SUITES)}")
    add("--markdown", type=Path, metavar="FILE", help="rewrite the marked tables in this page")
    command(new)("name")
    return main


def _spinner(description: str) -> AbstractContextManager[None]:
    from ladder.display.terminal import spinner

    return spinner(description)


def main(arguments: Sequence[str] | None = None) -> int:
    options, rest = parser().parse_known_args(arguments)
    options.jupyter = rest
    if options.jupyter and options.handler is not lab:
        parser().error(f"unrecognized arguments: {' '.join(options.jupyter)}")
    if sys.stderr.isatty():
        activity.watchers.append(_spinner)
    try:
        return FAILED if options.handler(options) is False else 0
    except (course.CourseError, OSError) as error:
        print(f"ladder: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
