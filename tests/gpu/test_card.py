"""Every CUDA stage and solution on a real GPU, and the simulator held to it: `make test-gpu`."""

import pytest
import torch
from torch.utils._pytree import tree_leaves

import ladder
from ladder.compiler import toolchain
from tests.cuda import stages
from tests.gpu import nvidia, subjects

pytestmark = pytest.mark.gpu
every_kernel = pytest.mark.parametrize("name", subjects.RIGHT)


@pytest.fixture(scope="module", autouse=True)
def compiled(request):
    if reason := toolchain.why_simulated():
        # Whoever asks for these tests must not take a page of skips for a pass.
        asked = request.config.option.markexpr == "gpu"
        (pytest.exit if asked else pytest.skip)(f"These tests need a GPU, but {reason}.")
    subjects.compile_all()


def with_results(subject):
    """The cases that launch something, on the card, each with its expected result."""
    pairs = [(args, subject.reference(*args)) for args in subject.cases]
    kept = [(args, result) for args, result in pairs if tree_leaves(result)[0].numel()]
    assert kept
    return [(stages.on_device(args, "cuda"), result) for args, result in kept[:8]]


@every_kernel
def test_equals_its_reference(name):
    subject = subjects.right(name, count=120)
    assert subject.device == "cuda"
    subjects.run(subject)


@every_kernel
def test_on_a_side_stream(name):
    """The inputs are filled late, so a launch on any other stream would read zeros."""
    subject = subjects.right(name)
    for args, expected in with_results(subject):
        subject.function(*args)  # loading a kernel makes the host wait
        values = [(x, x.clone()) for x in args if torch.is_tensor(x) and x.is_floating_point()]
        values = values or [(args[0], args[0].clone())]
        for tensor, _ in values:
            tensor.zero_()
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(20_000_000)
            for tensor, value in values:
                tensor.copy_(value)
            subject.assert_same(subject.function(*args), expected)


@every_kernel
def test_in_a_cuda_graph(name):
    """Capture fails if the host waits, and a launch that escaped it would not be replayed."""
    subject = subjects.right(name)
    for args, expected in with_results(subject):
        subject.function(*args)
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            got = subject.function(*args)
        for tensor in tree_leaves(got):
            tensor.fill_(-77)
        graph.replay()
        subject.assert_same(got, expected)


@pytest.mark.parametrize("stage", stages.TUNED)
def test_ladder_ops_and_its_gradients(stage):
    def with_gradients(function, args):
        leaves = [x.requires_grad_() for x in args if torch.is_tensor(x) and x.is_floating_point()]
        result = tree_leaves(function(*args))[0]
        if not result.requires_grad or not all(leaf.isfinite().all() for leaf in leaves):
            return result, []
        gradients = torch.autograd.grad(
            result, leaves, result.isfinite().to(result), materialize_grads=True
        )
        return result, gradients

    ours = getattr(ladder.ops, stages.operator(stage))
    for args in stages.arguments(stage, 30):
        on_card, on_cpu = (with_gradients(ours, stages.on_device(args, d)) for d in ("cuda", "cpu"))
        stages.assert_same(on_card, on_cpu)


@pytest.mark.parametrize("check", ["memcheck", "racecheck", "synccheck"])
def test_under_compute_sanitizer(check):
    for name in subjects.RIGHT:
        subjects.right(name)  # built here, so that the tool has only to load it
    found, log = nvidia.sanitize(check, "right", *subjects.RIGHT)
    assert found == 0, log


@pytest.mark.parametrize("check, name, wrong", subjects.VERDICTS)
def test_simulator_agrees_with_compute_sanitizer(check, name, wrong):
    subject = subjects.mistake(name)
    faults = ladder.trace(subject.function, *subject.cases[0]).faults
    found, log = nvidia.sanitize(check, "mistake", name)
    assert bool(faults) == bool(found) == wrong, f"{faults}\n{log}"


@pytest.mark.parametrize("name", subjects.COUNTED)
def test_simulator_agrees_with_the_card_and_nsight_compute(name):
    subject = subjects.counted(name)
    (args,) = subject.cases
    trace = ladder.trace(subject.function, *args)
    got = subject.function(*stages.on_device(args, "cuda"))
    torch.testing.assert_close(trace.result, got, check_device=False)

    counts = nvidia.profile(nvidia.kernel_names(), "counted", name)
    for access in "loads", "stores":
        assert getattr(trace, access).sectors == pytest.approx(counts[access], rel=0.05), access
    for access in "shared_loads", "shared_stores":
        # As passes through the banks, since no count is within 5% of zero conflicts.
        traffic = getattr(trace, access)
        passes = pytest.approx(traffic.requests + counts[access], rel=0.05)
        assert traffic.requests + traffic.bank_conflicts == passes, access
