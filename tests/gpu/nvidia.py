"""Runs a job of subjects.py under Compute Sanitizer or Nsight Compute, and reads the result."""

import csv
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from ladder.compiler import loaded_modules, toolchain

# Libraries make failing CUDA calls on purpose, so those count only where a launch is in question.
CHECKS = {
    "memcheck": ["--tool", "memcheck", "--report-api-errors", "no"],
    "launches": ["--tool", "memcheck", "--report-api-errors", "explicit"],
    "racecheck": ["--tool", "racecheck"],
    "synccheck": ["--tool", "synccheck"],
}
METRICS = {
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": "loads",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum": "stores",
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum": "shared_loads",
    "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum": "shared_stores",
}


def sanitize(check, *job):
    """How many errors or hazards it found in our kernels, and all that it printed."""
    only_ours = [part for name in kernel_names() for part in ("--kernel-name", f"kns={name}")]
    log = _under("compute-sanitizer", [*CHECKS[check], *only_ours], job)
    return complaints(log), log


def profile(kernels, *job):
    """Sectors in global memory and conflicts in shared memory, by a trace's names for them."""
    options = ["--csv", "--print-units", "base", "--clock-control", "none"]
    options += ["--metrics", ",".join(METRICS), "--kernel-name", f"regex:^({'|'.join(kernels)})$"]
    return counts(_under("ncu", options, job))


def kernel_names():
    code = "\n".join(module.binary.recipe.code for module in loaded_modules())
    return sorted(set(re.findall(r"__global__ void (?:__launch_bounds__\(\w+\)\s+)?(\w+)", code)))


def complaints(log):
    totals = re.findall(r"^=+ (?:ERROR|RACECHECK) SUMMARY: (\d+) ", log, re.MULTILINE)
    assert totals, f"Compute Sanitizer gave no summary:\n{log}"
    return max(map(int, totals))


def counts(log):
    totals = Counter()
    for row in csv.DictReader(line for line in log.splitlines() if line.startswith('"')):
        totals[METRICS[row["Metric Name"]]] += float(row["Metric Value"].replace(",", ""))
    assert len(totals) == len(METRICS), f"Nsight Compute gave no counts:\n{log}"
    return dict(totals)


def _under(tool, options, job):
    program = shutil.which(tool) or shutil.which(tool, path=toolchain.cuda_home() / "bin")
    if not program:
        pytest.skip(f"{tool} is not installed")
    # Without torch's pool, each tensor is an allocation of its own, whose ends the tool knows.
    environment = os.environ | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1", "LC_ALL": "C"}
    command = [program, *options, sys.executable, "-m", "tests.gpu.subjects", *job]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, **pipes)
    assert "Traceback" not in done.stdout and "Device not supported" not in done.stdout, done.stdout
    return done.stdout
