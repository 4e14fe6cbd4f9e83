import os
import secrets
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import torch

import ladder
from ladder import isolation

SCALE = """\
static at::Tensor scale(const at::Tensor& x) {
  static const int64_t factor = FACTOR;
  return x * factor;
}
static at::Tensor twice(const at::Tensor& x) {
  static auto op = c10::Dispatcher::singleton().findSchemaOrThrow("mine::scale", "");
  const auto call = op.typed<at::Tensor(const at::Tensor&)>();
  return call.call(call.call(x));
}
TORCH_LIBRARY(mine, m) { m.def("scale(Tensor x) -> Tensor"); m.def("twice", &twice); }
TORCH_LIBRARY_IMPL(mine, CPU, m) { m.impl("scale", &scale); }
"""
PLAIN_FUNCTIONS = """\
torch::Tensor shifted(torch::Tensor x, int by, float gain) {
  return x * gain + torch::full({1}, by, torch::kFloat32);
}
std::vector<int> counted(std::vector<float> values, size_t extra) {
  int unused;
  return {int(values.size() + extra)};
}
void cleared(torch::Tensor& x) { x.zero_(); }
"""


def scale_by(factor):
    source = SCALE.replace("FACTOR", str(factor))
    return ladder.build("#include <ATen/core/dispatch/Dispatcher.h>\n" + source)


@pytest.fixture(scope="module")
def plain():
    with warnings.catch_warnings(action="ignore"):
        return ladder.build(PLAIN_FUNCTIONS, ["shifted", "counted", "cleared"])


def test_an_edited_library_runs_its_new_code_and_the_old_one_still_works():
    old, new = scale_by(2), scale_by(3)
    assert (old.twice(torch.ones(1)).item(), new.twice(torch.ones(1)).item()) == (4, 9)
    assert old.namespace != new.namespace
    assert (old.device, scale_by(2)) == ("cpu", old)


def test_plain_functions_take_ordinary_cpp_types(plain):
    assert plain.shifted(torch.ones(2), 3, 0.5).tolist() == [3.5, 3.5]
    assert plain.counted([1.0, 2.0], 5) == [7]
    plain.cleared(x := torch.ones(2))
    assert x.tolist() == [0, 0]


@pytest.mark.parametrize("call", [("shifted", torch.ones(1), 2**40, 1.0), ("counted", [], -1)])
def test_an_integer_that_does_not_fit_is_refused(plain, call):
    with pytest.raises(RuntimeError, match="does not fit"):
        plain.exports[call[0]](*call[1:])


def test_autograd_follows_torch_calls_in_a_plain_function(plain):
    x = torch.ones(2, requires_grad=True)
    plain.shifted(x, 1, 0.25).sum().backward()
    assert x.grad.tolist() == [0.25, 0.25]


def test_warnings_show_on_every_build_at_their_line(plain):
    with pytest.warns(ladder.BuildWarning, match="unused") as caught:
        ladder.build(PLAIN_FUNCTIONS, ["shifted", "counted", "cleared"])
    assert (caught[0].filename, caught[0].lineno) == ("cell.cpp", 5)


def test_a_missing_attribute_lists_what_is_there(plain):
    with pytest.raises(AttributeError, match="cleared, counted, shifted"):
        plain.shift  # noqa: B018


def test_gradients_can_be_registered_again_and_reach_a_child():
    module = scale_by(3)
    for slope in (5, 7):
        torch.library.register_autograd(module.scale, lambda ctx, grad, s=slope: grad * s)
    torch.library.register_fake(f"{module.namespace}::scale")(lambda x: x.new_empty(11))

    def use(x):
        scale = getattr(torch.ops, module.namespace).scale
        return torch.autograd.grad(scale(x), x)[0].item(), len(scale(x.to("meta")))

    x = torch.ones(1, requires_grad=True)
    assert use(x) == isolation.run(use, x).unwrap() == (7, 11)


def test_files_as_windows_saves_them_in_an_awkward_folder_and_an_edited_header(tmp_path):
    folder = tmp_path / "my kernels é"
    (folder / "src").mkdir(parents=True)
    source = '#include "../value.h"\r\nint64_t other();\r\nint64_t value() { return other(); }\r\n'
    (folder / "src/a b.cpp").write_bytes(b"\xef\xbb\xbf// caf\xe9\r\n" + source.encode())
    (folder / "other.cpp").write_text('#include "value.h"\nint64_t other() { return kValue; }')
    for value in (1, 2):
        (folder / "value.h").write_text(f"#pragma once\nconstexpr int kValue = {value};\n")
        assert (
            ladder.build([folder / "src/a b.cpp", folder / "other.cpp"], ["value"]).value() == value
        )


def test_a_pybind_module_works_unedited_here_and_in_a_child():
    module = ladder.build("""
        #include <torch/extension.h>
        torch::Tensor relu(torch::Tensor x, float floor) { return torch::clamp_min(x, floor); }
        PYBIND11_MODULE(mine, m) { m.def("relu", &relu, py::arg("x"), py::arg("floor") = 1); }
    """)
    assert module.relu(torch.zeros(1)).item() == 1
    assert isolation.run(module.relu, torch.zeros(1), 4).unwrap().item() == 4


def test_a_stable_abi_library_builds():
    module = ladder.build("""
        #include <torch/csrc/stable/library.h>
        #include <torch/csrc/stable/tensor.h>
        int64_t rank(const torch::stable::Tensor& x) { return x.dim(); }
        STABLE_TORCH_LIBRARY(mine, m) { m.def("rank(Tensor x) -> int"); }
        STABLE_TORCH_LIBRARY_IMPL(mine, CPU, m) { m.impl("rank", TORCH_BOX(&rank)); }
    """)
    assert module.rank(torch.ones(1, 1, 1)) == 3


def test_it_builds_from_an_environment_that_is_not_activated():
    source = f"int f() {{ return 7; }} // {secrets.token_hex()}"
    script = f"import ladder; print(ladder.build({source!r}, ['f']).f())"
    tools = str(Path(ladder.compiler.toolchain.compiler()).parent)
    environment = os.environ | {"PATH": f"{tools}:/usr/bin:/bin"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"7\n"
