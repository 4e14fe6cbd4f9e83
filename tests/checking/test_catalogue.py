"""Every wrong kernel gets its kind and its line, and every right twin passes.

LADDER_REPEAT=20 repeats each check, with another seed each time.
"""

import functools
import os
from pathlib import Path

import pytest
import torch

import ladder

REPEATS = range(int(os.environ.get("LADDER_REPEAT", "1")))
CPU, CUDA = "catalogue.cpp", "catalogue.cu"


@functools.cache
def built(file):
    module = ladder.build(Path(__file__).with_name(file))
    if file == CPU:
        fake = torch.library.register_fake
        fake(module.fake_right, lambda x: x.new_empty(x.shape))
        fake(module.fake_strided, lambda x: torch.empty_like(x))
        gradient = torch.library.register_autograd
        gradient(module.backward_right, lambda _, grad: module.twice(grad))
        gradient(module.backward_flat, lambda _, grad: module.twice_backward_flat(grad))
    return module


def task(file, name):
    """The reference and the example for a kernel, from the start of its name."""
    x = torch.randn(4, 4) if file == CPU else torch.randn(128)
    tasks = {
        "row_sums": (lambda x: x.sum(1), torch.randn(4, 3)),
        "twice_out": (lambda x, out: out.copy_(2 * x), x, torch.empty(4, 4)),
        "twice_scattered": (lambda x: 2 * x, torch.randn(2048)),
        "twice_without_tail": (lambda x: 2 * x, torch.randn(16)),
        "twice": (lambda x: 2 * x, x),
        "fake": (lambda x: 2 * x, x),
        "backward": (lambda x: 2 * x, x.clone().requires_grad_()),
        "total": (torch.sum, torch.rand(4096 if file == CPU else 128)),
        "scatter_add": (
            lambda x, index, bins: x.new_zeros(bins).index_add(0, index, x),
            torch.randn(20),
            torch.randint(4, (20,)),
            4,
        ),
        "segment_sums": (
            lambda x, lengths: torch.stack([part.sum() for part in x.split(lengths.tolist())]),
            torch.randn(5),
            torch.tensor([2, 0, 3]),
        ),
        "count_nonzero": (torch.count_nonzero, torch.randint(1, 9, (6,), dtype=torch.uint8)),
    }
    return next(value for prefix, value in tasks.items() if name.startswith(prefix))


def checked(file, name, seed=0):
    torch.manual_seed(seed)
    limits = {
        "twice_forever": ladder.Limits(seconds=0.5),
        "twice_hoarding": ladder.Limits(memory=2**29),
    }
    options = {"limits": limits.get(name), "large": name.startswith("count")}
    return ladder.check(getattr(built(file), name), *task(file, name), **options)


def marked_lines(file, name):
    lines = Path(__file__).with_name(file).read_text().splitlines()
    comments = (line.partition("  // ")[2].split() for line in lines)
    return [number for number, words in enumerate(comments, 1) if name in words] or [None]


WRONG = [
    (CPU, "row_sums_flat", "ignores-strides"),
    (CPU, "twice_into_empty_like", "ignores-strides"),
    (CPU, "twice_offset_again", "ignores-strides"),
    (CPU, "twice_dangling", "use-after-free"),
    (CPU, "twice_from_a_vector", "use-after-free"),
    (CPU, "twice_out_lost", "lost-write"),
    (CPU, "twice_one_too_many", "out-of-bounds"),
    (CPU, "twice_without_tail", "out-of-bounds"),
    (CPU, "twice_out_clearing", "out-of-bounds"),
    (CPU, "twice_past_a_buffer", "out-of-bounds"),
    (CPU, "segment_sums_skipping", "unwritten-output"),
    (CPU, "row_sums_in_place", "modified-input"),
    (CPU, "twice_aligned", "misaligned"),
    (CPU, "twice_untyped", "wrong-dtype"),
    (CPU, "count_nonzero_in_int", "index-overflow"),
    (CPU, "scatter_add_racy", "data-race"),
    (CPU, "twice_from_zero", "data-race"),
    (CPU, "total_shared", "data-race"),
    (CPU, "backward_flat", "wrong-gradient"),
    (CPU, "fake_strided", "bad-registration"),
    (CPU, "twice_out_undeclared", "bad-registration"),
    (CPU, "row_sums_skipping", "wrong-values"),
    (CPU, "row_sums_keepdim", "wrong-shape"),
    (CPU, "twice_through_null", "crash"),
    (CPU, "twice_hoarding", "crash"),
    (CPU, "twice_forever", "timeout"),
    (CUDA, "twice_unguarded", "out-of-bounds"),
    (CUDA, "twice_past_the_tile", "out-of-bounds"),
    (CUDA, "twice_plain_accessor", "host-pointer"),
    (CUDA, "twice_vector", "host-pointer"),
    (CUDA, "total_early", "data-race"),
    (CUDA, "total_refilling", "data-race"),
    (CUDA, "total_not_atomic", "data-race"),
    (CUDA, "twice_diverging", "barrier-divergence"),
    (CUDA, "total_unfilled", "uninitialised-read"),
    (CUDA, "twice_empty_grid", "bad-launch"),
    (CUDA, "twice_one_block", "bad-launch"),
    (CUDA, "twice_greedy", "bad-launch"),
    (CUDA, "twice_default_stream", "default-stream"),
]
RIGHT = {
    CPU: "row_sums row_sums_refusing row_sums_on_a_copy twice twice_by_fours twice_out "
    "twice_parallel total scatter_add segment_sums count_nonzero fake_right backward_right",
    CUDA: "twice twice_tiled total twice_packed_accessor",
}
ADVISED = [
    (CPU, "twice_large_grain", "single-threaded"),
    (CPU, "row_sums_by_item", "per-element-dispatch"),
    (CUDA, "twice_scattered", "uncoalesced"),
    (CUDA, "twice_conflicting", "bank-conflicts"),
]


@pytest.mark.parametrize("seed", REPEATS)
@pytest.mark.parametrize(("file", "name", "kind"), WRONG)
def test_a_wrong_kernel_gets_its_kind_and_line(file, name, kind, seed):
    report = checked(file, name, seed)
    assert not report.ok
    assert [finding.kind for finding in report.findings] == [kind], report
    assert report.findings[0].line in marked_lines(file, name), report


@pytest.mark.parametrize("seed", REPEATS)
@pytest.mark.parametrize(("file", "name"), [(f, n) for f in RIGHT for n in RIGHT[f].split()])
def test_a_right_twin_passes(file, name, seed):
    report = checked(file, name, seed)
    assert report.ok and not report.advice, report
    assert "tools" not in [gap.category for gap in report.not_tested], report


@pytest.mark.parametrize(("file", "name", "kind"), ADVISED)
def test_advice_does_not_fail_a_check(file, name, kind):
    report = checked(file, name)
    assert report.ok, report
    assert [advice.kind for advice in report.advice] == [kind], report
    assert report.advice[0].line in marked_lines(file, name), report


LOSING_EVERYTHING = """
#include <atomic>

double lost(const at::Tensor& x) {
  const auto in = x.accessor<const float, 1>();
  std::atomic<int> chunks = 0;
  volatile double sum = 0;
  at::parallel_for(0, x.numel(), 1, [&](int64_t begin, int64_t end) {
    ++chunks;
    for (int64_t i = begin; i < end; ++i) sum = sum + in[i];
  });
  return chunks > 1 ? 0 : sum;
}

at::Tensor lost_tensor(const at::Tensor& x) {
  const at::Tensor total = at::zeros({}, x.options());
  *total.data_ptr<float>() = lost(x);
  return total;
}
"""


@pytest.mark.parametrize("name", ["lost", "lost_tensor"])
def test_a_race_that_leaves_only_zeros_is_not_taken_for_a_stub(name):
    module = ladder.build(LOSING_EVERYTHING, ["lost", "lost_tensor"])
    reference = torch.sum if name == "lost_tensor" else lambda x: x.double().sum().item()
    report = ladder.check(getattr(module, name), reference, torch.arange(1.0, 65))
    assert [finding.kind for finding in report.findings] == ["data-race"], report
