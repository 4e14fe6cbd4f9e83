"""The %%kernel and %%exercise cell magics."""

import ctypes
from typing import Any

from IPython.core.magic import Magics, cell_magic, magics_class
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from IPython.display import display

import ladder
from ladder import activity
from ladder.course import catalogue, records
from ladder.display import notebook


@magics_class
class LadderMagics(Magics):
    shell: Any

    @magic_arguments()
    @argument("functions", nargs="*", help="plain functions to register")
    @argument("--cuda", action="store_true", help="the cell is CUDA")
    @argument("--as", dest="name", help="bind the module to this name, not its functions to theirs")
    @argument("--exercise", help="judge the cell as the answer to this exercise")
    @cell_magic
    def kernel(self, line: str, cell: str) -> Any:
        """Compile the cell as C++, and define what it registers in the notebook."""
        options = parse_argstring(self.kernel, line)
        if options.exercise:
            return _judge(options.exercise, cell)
        # The magic is line 1, so that messages agree with the editor's line numbers.
        module = ladder.build("\n" + cell, options.functions, options.cuda)
        self.shell.push({options.name: module} if options.name else module.exports)
        return module

    @cell_magic
    def exercise(self, line: str, cell: str) -> None:
        """Judge the cell, in another process, as the answer to the named exercise."""
        _judge(line.strip(), cell)


def _judge(name: str, cell: str) -> None:
    from ladder.course.attempt import Attempt

    attempt = Attempt(catalogue.exercise(name), cell)
    with activity.doing(f"Checking {attempt.exercise.name}"):
        verdict = attempt.judge()
    display(verdict)
    if verdict.kind == "solved":
        with records.editing(attempt.exercise.name) as record:
            record["solved"] = True


def _flush_c_output(_: object) -> None:
    """Or what a kernel printed would turn up several cells later."""
    ctypes.CDLL(None).fflush(None)


def install(shell: Any) -> None:
    if "LadderMagics" not in shell.magics_manager.registry:
        shell.register_magics(LadderMagics)
        shell.events.register("post_run_cell", _flush_c_output)
        notebook.register_views(shell)
        if hasattr(shell, "kernel"):
            activity.watchers.append(notebook.progress_bar)
