"""How the checker treats arguments and answers of other shapes. Python stands in for kernels."""

import itertools

import numpy as np
import pytest
import torch

import ladder
from ladder.checking import mismatch
from ladder.display import report as display


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def kinds(report):
    return [finding.kind for finding in report.findings]


def flat(x):
    """What a kernel sees if it takes data_ptr() and ignores the strides."""
    padded = torch.cat([x.new_empty(0).set_(x.untyped_storage()), x.new_zeros(x.numel())])
    return padded[x.storage_offset() :][: x.numel()].view(x.shape)


def running_total(x):
    return torch.as_tensor(np.cumsum(x.numpy())[-1:].sum())


@pytest.mark.parametrize(
    "x", [torch.full((4096,), 0.1), torch.arange(4096.0).sin(), torch.arange(9e4).cos() + 1]
)
def test_another_order_of_summation_is_right(x):
    assert ladder.check(running_total, torch.sum, x)


def test_one_dropped_term_of_many_is_wrong():
    def inputs():
        yield (torch.rand(4096) + 0.5,)

    assert kinds(ladder.check(lambda x: x[1:].sum(), torch.sum, inputs=inputs)) == ["wrong-values"]


def test_tiny_values_are_not_all_close():
    report = ladder.check(torch.zeros_like, lambda x: x * 1e-9, torch.randn(5))
    assert kinds(report) == ["wrong-values"]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_judged_as_half(dtype):
    x = torch.randn(6, 40).to(dtype)
    assert ladder.check(lambda x: x.exp() / x.exp().sum(1, True), lambda x: x.softmax(1), x)
    assert not ladder.check(lambda x: x.softmax(0), lambda x: x.softmax(1), x)


def test_nan_and_infinity_must_match_the_reference():
    x = torch.tensor([1.0, torch.nan, -torch.inf, -2.0])
    assert ladder.check(lambda x: x.clamp(min=0), torch.relu, x)
    assert kinds(ladder.check(lambda x: x.where(x > 0, 0), torch.relu, x)) == ["wrong-values"]


def last_argmax(x):
    return len(x) - 1 - x.flip(0).argmax()


def test_near_ties_and_ties_that_the_checker_made_may_go_either_way():
    assert ladder.check(last_argmax, torch.argmax, torch.randn(9))
    assert ladder.check(lambda x: len(x) - 1 - x.flip(0).argsort(), torch.argsort, torch.randn(9))
    near = torch.tensor([0.1, 0.7, 0.7 - 6e-8])
    assert ladder.check(lambda x: last_argmax(x + 1), torch.argmax, near)


def test_compare_judges_exact_ties():
    x = torch.tensor([0.1, 0.7, 0.7])
    assert kinds(ladder.check(last_argmax, torch.argmax, x)) == ["wrong-values"]

    def as_large(got, expected, x):
        return x[got] == x[expected]

    assert ladder.check(last_argmax, torch.argmax, x, compare=as_large)
    assert not ladder.check(torch.argmin, torch.argmax, x, compare=as_large)


def strict(reference, *conditions):
    """A kernel that is wrong on any input that breaks one of its conditions."""

    def kernel(*args):
        return reference(*args) + (not all(holds(*args) for holds in conditions))

    return kernel


def segment_sums(x, offsets):
    return torch.stack([x[a:b].sum() for a, b in itertools.pairwise(offsets)])


MEANINGFUL = {
    "offsets": (
        segment_sums,
        (torch.arange(9.0).sin(), torch.tensor([0, 2, 5, 9])),
        lambda x, offsets: offsets[0] == 0 and offsets[-1] == len(x) and (offsets.diff() > 0).all(),
    ),
    "sorted": (
        lambda x: x.cumsum(0),
        (torch.tensor([0.5, 1.0, 4.0, 9.0]),),
        lambda x: (x.diff() >= 0).all(),
    ),
    "permutation": (
        lambda x, order: x + order,
        (torch.arange(5.0).sin(), torch.tensor([3, 0, 4, 1, 2])),
        lambda x, order: torch.equal(order.sort().values, torch.arange(len(x))),
    ),
    "symmetric": (
        lambda x: x.sum(1),
        (torch.arange(4.0).sin().outer(torch.arange(4.0).sin()),),
        lambda x: torch.equal(x, x.T),
    ),
    "edges": (
        lambda edges: edges.sum(1),
        (torch.tensor([[0, 1], [1, 2], [1, 0], [2, 1]]),),
        lambda edges: sorted(edges.tolist()) == sorted(edges.flip(1).tolist()),
    ),
    "count": (lambda x, n: x * 2, (torch.arange(5.0).sin(), 5), lambda x, n: n == len(x)),
    "a row of weights": (
        lambda x, w: x * w,
        (torch.arange(16.0).sin().view(4, 4), torch.arange(4.0).cos()),
        lambda x, w: len(w) == x.size(1),
    ),
}


@pytest.mark.parametrize("name", MEANINGFUL)
def test_derived_inputs_keep_their_meaning(name):
    reference, example, condition = MEANINGFUL[name]
    report = ladder.check(strict(reference, condition), reference, *example)
    assert report.ok, report
    assert "odd sizes" in report.passed or name == "edges"


def test_lists_keywords_and_several_results():
    def reference(xs, bias=None, *, scale):
        return sum(xs) * scale, {"largest": xs[0].argmax().item()}

    def kernel(xs, bias=None, *, scale):
        return reference([xs[0], flat(xs[1])], scale=scale)

    example = [torch.randn(4, 3), torch.randn(4, 3)], None
    assert ladder.check(reference, reference, *example, scale=2.0)
    assert kinds(ladder.check(kernel, reference, *example, scale=2.0)) == ["ignores-strides"]


def test_in_place_functions_are_judged_by_their_arguments():
    def reference(x):
        x.mul_(2)

    assert ladder.check(lambda x: x.add_(x), reference, torch.randn(3, 2))
    assert kinds(ladder.check(lambda x: x.add_(1), reference, torch.randn(3, 2))) == [
        "wrong-values"
    ]
    lost = ladder.check(lambda x: x.contiguous().mul_(2), reference, torch.randn(3, 2))
    assert kinds(lost) == ["lost-write"]


def test_an_output_argument_is_not_assumed_to_be_zero():
    x, out = torch.randn(3), torch.zeros(3)
    report = ladder.check(lambda x, out: out.add_(x), lambda x, out: out.copy_(x), x, out=out)
    assert kinds(report) == ["unwritten-output"]
    assert not out.any()


def test_numpy_arguments():
    assert ladder.check(lambda x: x[:, ::-1].sum(1), lambda x: x.sum(1), np.ones((4, 3)))


def test_an_example_in_the_misread_dtype():
    def kernel(x):
        return x * (2 if x.dtype == torch.float32 else 3)

    assert kinds(ladder.check(kernel, lambda x: 2 * x, torch.randn(4).double())) == ["wrong-dtype"]
    narrowing = ladder.check(lambda x: 2 * x.float(), lambda x: 2 * x, torch.randn(4))
    assert kinds(narrowing) == ["wrong-dtype"]


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, read):
        ctx.save_for_backward(x)
        ctx.read = read
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return 2 * ctx.saved_tensors[0] * ctx.read(grad), None


def test_gradients():
    function, x = Square.apply, torch.randn(4, 3, requires_grad=True)
    report = ladder.check(lambda x: function(x, torch.clone), torch.square, x)
    assert report.ok and "strided gradients" in report.passed
    for wrong in (
        lambda x: function(x, flat),
        lambda x: function(x, torch.ones_like),
        lambda x: x.detach().square(),
    ):
        assert kinds(ladder.check(wrong, torch.square, x)) == ["wrong-gradient"]
    without_gradient = ladder.check(lambda x: function(x, torch.neg), lambda x: x.detach() ** 2, x)
    assert kinds(without_gradient) == ["wrong-gradient"]


def test_a_missing_backward_is_not_blamed_on_strides():
    x = torch.randn(4, 3, requires_grad=True)
    (finding,) = ladder.check(lambda x: x.detach().square(), torch.square, x).findings
    assert "register_autograd" in finding.hint and "strides" not in finding.hint


@pytest.mark.parametrize(
    "mistake",
    [
        flat,
        lambda x: x + (len(x) == 3),
        lambda x: x + (x.stride(0) == 0),
        lambda x: x + (x == 0.25),
    ],
)
def test_the_listing_reproduces_the_failure(mistake):
    def kernel(x, index):
        return mistake(x)[:, index]

    def reference(x, index):
        return x[:, index]

    x = torch.randn(40, 2)
    x[1, 1] = 0.25
    (finding,) = ladder.check(kernel, reference, x, torch.tensor([1, 0, 1])).findings
    pasted = {"torch": torch, "kernel": kernel}
    exec(finding.example, pasted)
    assert len(pasted["x"]) <= 3
    assert not torch.equal(*(f(pasted["x"], pasted["index"]) for f in (kernel, reference)))


def test_a_generator_owns_the_shapes_and_the_seed_owns_the_values():
    def inputs():
        for rows in 9, 2, 4:
            yield (torch.randn(rows, 2),)

    def check(kernel, seed=None):
        return ladder.check(kernel, torch.neg, inputs=inputs, seed=seed)

    assert check(lambda x: -x + (len(x) not in (9, 2, 4)))
    assert check(lambda x: -flat(x)).findings[0].inputs["x"].shape == (2, 2)
    first, again, other = (check(lambda x: -x.abs(), seed).findings[0] for seed in (1, 1, 2))
    assert first.example == again.example != other.example


def test_refusals_stay_apart():
    def picky(x):
        if not x.is_contiguous() or x.dtype != torch.float32:
            raise ValueError("<dense float32 only>")
        return -x

    report = ladder.check(picky, torch.neg, torch.randn(4, 3))
    assert report.ok and {gap.category for gap in report.refused} == {"layout", "dtype"}
    assert "transposed" not in report.passed and "&lt;dense" in display.html(report)
    report = ladder.check(picky, torch.neg, torch.randn(4, 3).t())
    assert not report.ok and not report.findings
    assert display.plain(report) == "✗ picky refused its own example"


def test_nothing_is_passed_in_the_first_verdict():
    def kernel(x):
        print("hello")
        return x.neg()

    first = []
    report = ladder.check(kernel, torch.neg, torch.randn(3), on_first_verdict=first.append)
    assert not first[0].ok and not first[0].passed and report.ok
    assert report.output == "hello\n" and report.operators == {"aten::neg": 1}


def test_bad_calls_name_their_cause():
    with pytest.raises(TypeError, match="example arguments"):
        ladder.check(torch.neg, torch.neg)
    with pytest.raises(TypeError, match="reference must be callable"):
        ladder.check(torch.neg, torch.ones(3), torch.ones(3))
    with pytest.raises(ValueError, match="reference raised IndexError"):
        ladder.check(torch.neg, lambda x: x[9], torch.ones(3))
    with pytest.raises(ValueError, match="returns nothing"):
        ladder.check(lambda x: None, lambda x: None, torch.ones(3))


def test_mismatch():
    x = torch.randn(4096)
    assert mismatch((running_total(x), [1, 2]), (x.sum(), np.array([1, 2])), [x]) is None
    assert "expected [1., 2.]   got [1., 3.]" in mismatch([1.0, 3.0], torch.tensor([1.0, 2.0]))
    assert "shape" in mismatch(x[:1], x)
