"""From an edit to a result: `ladder.build` against `load_inline`, on the same kernel."""

import os
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch.utils.cpp_extension import load_inline

import ladder
from ladder.bench import Row

KERNEL = """
at::Tensor row_sums(const at::Tensor& x) {
  TORCH_CHECK(x.dim() == 2, "edit EDIT: x must have 2 dimensions, not ", x.dim());
  at::Tensor sums = at::empty({x.size(0)}, x.options());
  AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "row_sums", [&] {
    const auto in = x.accessor<scalar_t, 2>();
    auto out = sums.accessor<scalar_t, 1>();
    for (int64_t row = 0; row < in.size(0); ++row) {
      out[row] = 0;
      for (int64_t col = 0; col < in.size(1); ++col) out[row] += in[row][col];
    }
  });
  return sums;
}
"""
LEAN = "".join(
    f"#include <{header}.h>\n"
    for header in ("ATen/core/Tensor", "ATen/ops/empty", "ATen/Dispatch", "torch/library")
)
EXTENSION = "#include <torch/extension.h>\n"
LIBRARY = 'TORCH_LIBRARY(NAME, m) { m.def("row_sums", &row_sums); }'
PYBIND = 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("row_sums", &row_sums); }'


def _edit_to_result(build: Callable[[str, str], Any], source: str, repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        name = f"edit_{secrets.token_hex(6)}"
        edited = source.replace("EDIT", name).replace("(NAME", f"({name}")
        start = time.perf_counter()
        assert build(name, edited).row_sums(torch.ones(2, 3)).tolist() == [3, 3]
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def _load_inline(name: str, source: str, **options: Any) -> Any:
    os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)  # for ninja
    with tempfile.TemporaryDirectory() as folder:
        return load_inline(name, source, build_directory=folder, **options)


def _as_people_call_it(name: str, source: str) -> Any:
    return _load_inline(name, source, functions=["row_sums"])


def _at_its_best(name: str, source: str) -> Any:
    _load_inline(name, source, no_implicit_headers=True, is_python_module=False)
    return getattr(torch.ops, name)


def _ours(name: str, source: str) -> Any:
    return ladder.build(source, [] if "m.def" in source else ["row_sums"])


@cache
def load_inline_seconds() -> float:
    return _edit_to_result(_as_people_call_it, KERNEL, repeats=1)


def _on_an_empty_cache() -> float:
    script = "from ladder.bench import builds as b; print(b._edit_to_result(b._ours, b.KERNEL, 1))"
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"LADDER_CACHE": folder}
        return float(subprocess.check_output([sys.executable, "-c", script], env=environment))


def rows() -> Iterator[Row]:
    default, usual = load_inline_seconds(), "load_inline as people call it"
    for source in (KERNEL, EXTENSION + KERNEL + PYBIND):
        _ours("", source)  # precompiles the headers
    yield Row("edited cell", _edit_to_result(_ours, KERNEL, 5), usual, default, 10)
    lean = LEAN + KERNEL + LIBRARY
    best = _edit_to_result(_at_its_best, lean, 3)
    yield Row(
        "edited lean file", _edit_to_result(_ours, lean, 3), "load_inline at its best", best, 2
    )
    heavy = _edit_to_result(_ours, EXTENSION + KERNEL + PYBIND, 3)
    yield Row("edited file with torch/extension.h and pybind11", heavy, usual, default)
    unchanged = _edit_to_result(lambda name, _: _ours(name, KERNEL), KERNEL, 9)
    yield Row("unchanged cell", unchanged, "limit", 0.05, 1)
    yield Row("first kernel on an empty cache", _on_an_empty_cache(), usual, default, 1)
