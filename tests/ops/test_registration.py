"""What every operator owes PyTorch, tried on block_sum, add and index_select."""

import random

import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck

import ladder
from ladder import isolation, ops
from ladder.ops import registration
from ladder.ops.reference.add import add
from ladder.ops.reference.block_sum import block_sum
from ladder.ops.reference.index_select import index_select

INDEX = torch.tensor([2, 0, 2, 1])
CALLS = {
    "block_sum": (ops.block_sum, block_sum, lambda f, x: f(x, 2)),
    "add": (ops.add, add, lambda f, x: f(x, x.flip(0) ** 2)),
    "add to a constant": (ops.add, add, lambda f, x: f(torch.ones(5, 3).double(), x)),
    "index_select": (ops.index_select, index_select, lambda f, x: f(x, -1, INDEX)),
}
each_operator = pytest.mark.parametrize(("ours", "reference", "call"), CALLS.values(), ids=CALLS)


@pytest.fixture
def x():
    return torch.rand(3, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(0)).t()


@each_operator
def test_first_and_second_derivatives_in_both_modes(ours, reference, call, x):
    x.requires_grad_()
    assert gradcheck(lambda x: call(ours, x), x, check_forward_ad=True)
    assert gradgradcheck(lambda x: call(ours, x), x, check_fwd_over_rev=True)


@each_operator
@pytest.mark.parametrize("transform", [torch.func.grad, torch.func.jacfwd, torch.func.hessian])
def test_function_transforms(ours, reference, call, transform, x):
    got, expected = (transform(lambda x, f=f: call(f, x).sin().sum())(x) for f in (ours, reference))
    torch.testing.assert_close(got, expected)


@each_operator
def test_a_gradient_passes_through_vmap(ours, reference, call, x):
    batch = torch.stack([x, 2 * x]).requires_grad_()

    def loss(batch, f):
        return torch.vmap(lambda x: call(f, x))(batch).square().sum()

    expected = torch.func.grad(loss)(batch, reference)
    torch.testing.assert_close(torch.autograd.grad(loss(batch, ours), batch)[0], expected)
    torch.testing.assert_close(torch.func.grad(loss)(batch, ours), expected)


def test_a_gradient_hidden_inside_a_transform_is_kept(x):
    def penalty(f):
        return torch.func.grad(lambda scale: (f(x * 1, 2) * scale).square().sum())(
            torch.tensor(1.0)
        )

    x.requires_grad_()
    torch.testing.assert_close(
        *(torch.autograd.grad(penalty(f), x) for f in (ops.block_sum, block_sum))
    )


def test_tangents_survive_a_call_through_torch_ops(x):
    expected = ops.block_sum(2 * x, 2)
    with forward_ad.dual_level():
        sums = torch.ops.ladder.block_sum(forward_ad.make_dual(x, 2 * x), 2)
        torch.testing.assert_close(forward_ad.unpack_dual(sums).tangent, expected)


def test_out_refuses_to_drop_a_gradient_or_a_tangent(x):
    out = torch.empty_like(x)
    with pytest.raises(RuntimeError, match="add_out cannot be differentiated"):
        ops.add(x.clone().requires_grad_(), x, out=out)
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="cannot be differentiated"):
        ops.index_select(forward_ad.make_dual(x, x), 1, INDEX[:3], out=out)
    with torch.no_grad():
        assert torch.equal(ops.add(x.clone().requires_grad_(), x, out=out), 2 * x)


def test_overwriting_a_saved_tensor_is_noticed(x):
    loss = (x * torch.ones_like(x, requires_grad=True)).sum()
    ops.add(x, x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inference_mode(x):
    with torch.inference_mode():
        assert torch.equal(ops.add(x, x, out=torch.empty_like(x)), 2 * x)


def test_opcheck(x):
    leaf, out = x.clone().requires_grad_(), torch.zeros(5, 4).double()
    for name in ("block_sum/7_tuned.cpp", "add/4_tuned.cpp", "index_select/5_tuned.cpp"):
        registration.load(name)
    for name, args in {
        "block_sum": (leaf, 2),
        "block_sum_backward": (leaf, 2, 9),
        "add": (leaf, x.contiguous()),
        "add_out": (x, x + 1, x + 2),
        "index_select": (leaf, 1, INDEX),
        "index_select_out": (x, 1, INDEX, out),
    }.items():
        torch.library.opcheck(getattr(torch.ops.ladder, name).default, args)


def test_the_fake_sum_has_the_real_strides(lay_out):
    rng = random.Random(0)
    for _ in range(60):
        shape = [rng.randint(2, 4) for _ in range(rng.randint(1, 4))]
        a, b = lay_out(torch.ones(shape), rng), lay_out(torch.ones(shape), rng)
        a, b = (t[:1].expand(shape) if rng.random() < 0.3 else t for t in (a, b))
        real = ops.add(a, b)
        with torch._subclasses.FakeTensorMode() as mode:
            assert ops.add(mode.from_tensor(a), mode.from_tensor(b)).stride() == real.stride()


def test_one_graph_even_as_the_first_call_in_a_process():
    def compare():
        def model(x, out, block_sum, add, index_select):
            add(x.detach(), x.detach(), out=out)
            return block_sum(index_select(add(x, out), 1, INDEX), 2).square().sum()

        assert not ladder.compiler.loaded_modules()
        compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
        for rows in (5, 8, 9):
            x, outs = torch.rand(rows, 3, requires_grad=True), torch.zeros(2, rows, 3)
            got = compiled(x, outs[0], ops.block_sum, ops.add, ops.index_select)
            expected = model(x, outs[1].clone(), block_sum, add, index_select)
            torch.testing.assert_close(outs[0], 2 * x)
            torch.testing.assert_close(*((y, *torch.autograd.grad(y, x)) for y in (got, expected)))
        return True

    assert isolation.run(compare, limits=ladder.Limits(seconds=300)).unwrap()
