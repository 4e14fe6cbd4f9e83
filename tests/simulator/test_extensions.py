import pytest
import torch

from ladder.compiler import BuildError


@pytest.mark.parametrize(
    "operator",
    ["cpu_first", "cuda_first", "by_argument", "stable", "by_branch", "by_switch", "checked"],
)
def test_cpu_tensors_reach_the_cuda_kernel(extension, operator):
    x = torch.full((40,), 5.0)
    assert getattr(extension, operator)(x).tolist() == [1] * 40
    assert x.tolist() == [5] * 40


def test_an_operator_with_no_cuda_kernel_keeps_its_cpu_kernel(extension):
    assert extension.cpu_only(torch.zeros(2)).tolist() == [-1, -1]


def test_mixed_devices_are_refused_by_name(extension):
    with pytest.raises(RuntimeError, match="does not model mixed CPU and CUDA tensors"):
        extension.mixed(torch.zeros(2))


def test_a_bad_launch_raises_though_the_module_never_checks(extension):
    with pytest.raises(
        RuntimeError, match=r"invalid configuration argument.*fill.cu:\d+.*no blocks"
    ):
        extension.cuda_first(torch.zeros(0))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ('asm volatile("bar.sync 0;");', "does not model inline PTX"),
        ("cub::BlockReduce<float, 32> reduce;", r"does not model CUB \(cub::BlockReduce\)"),
    ],
)
def test_a_refusal_stops_the_build_at_its_line(simulate, statement, message):
    with pytest.raises(BuildError, match=message) as refusal:
        simulate(f"#include <cub/cub.cuh>\n__global__ void kernel() {{\n  {statement}\n}}")
    assert refusal.value.line == 3


def test_a_kernel_and_a_launch_need_each_other(simulate):
    module = simulate(
        """
        __global__ void kernel() {}
        void plain() {}
        void call() { kernel(); }
        void launch() { plain<<<1, 1>>>(); }
        __global__ void parent() { kernel<<<1, 1>>>(); }
        void nest() { parent<<<1, 1>>>(); }
        """,
        functions=["call", "launch", "nest"],
    )
    with pytest.raises(RuntimeError, match="does not model dynamic parallelism"):
        module.nest()
    with pytest.raises(RuntimeError, match="kernel is a kernel: call it with <<<"):
        module.call()
    with pytest.raises(RuntimeError, match="not marked __global__"):
        module.launch()
