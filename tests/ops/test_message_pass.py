import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.autograd import forward_ad
from torch.testing import assert_close

from ladder.bench import graphs
from ladder.ops import message_pass
from ladder.ops.message_pass import STAGE
from ladder.ops.reference.message_pass import message_pass as reference
from ladder.timing import using_threads

EARLY = "1_dense", "2_edge_list", "3_threads", "4_backward"
STAGES = [*(f"message_pass/{name}.cpp" for name in EARLY), STAGE, "sse2"]
STAR = torch.tensor([[0, 0, 0, 1, 2, 3], [1, 2, 3, 0, 0, 0]])


@pytest.fixture(scope="module", params=STAGES)
def stage(request, built):
    return built(request.param).message_pass


@pytest.fixture(scope="module", params=STAGES[3:])
def backward(request, built):
    module = built(request.param)
    if "4_backward" in request.param:
        return module.message_pass_backward

    def from_saved(grad, x, edges, *model):
        _, graph, saved = module.message_pass_saving(x, edges, *model)
        return module.message_pass_backward(grad, x, graph, saved, *model)

    return from_saved


def problem(edges, nodes, features, steps, dtype=torch.float64, strided=False):
    x, w_node, w_edge = (torch.randn(n, features, dtype=dtype) for n in (nodes, features, features))
    tensors = x, edges, w_node / max(features, 1) ** 0.5, w_edge / (3 * max(features, 1) ** 0.5)
    return (*(t.t().repeat(1, 2)[:, len(t) :].t() if strided else t for t in tensors), steps)


@st.composite
def problems(draw, most_nodes):
    """Graphs with self-loops and lone nodes, in any order and layout."""
    nodes = draw(st.integers(0, most_nodes))
    torch.manual_seed(draw(st.integers(0, 99)))
    pairs = torch.randint(max(nodes, 1), (2, nodes * draw(st.sampled_from([2, 0, 1, 4]))))
    features = draw(st.sampled_from([5, 16, 0, 1, 8, 48, 130]))
    steps = draw(st.sampled_from([3, 0, 1, 2, 5]))
    dtype = draw(st.sampled_from([torch.float64, torch.float32]))
    return problem(graphs.both_ways(pairs), nodes, features, steps, dtype, draw(st.booleans()))


def gradients(function, grad, x, edges, w_node, w_edge, steps):
    leaves = [tensor.detach().requires_grad_() for tensor in (x, w_node, w_edge)]
    out = function(leaves[0], edges, *leaves[1:], steps) + 0 * leaves[0]
    return torch.autograd.grad(out, leaves, grad, allow_unused=True, materialize_grads=True)


def assert_near(got, expected):
    for a, b in zip(got, expected, strict=True):
        scale = float(b.abs().max()) if b.numel() else 0
        assert_close(a, b, rtol=0, atol=200 * torch.finfo(b.dtype).eps * scale)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(problems(most_nodes=9))
def test_forward(stage, args):
    assert_near([stage(*args)], [reference(*args)])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(problems(most_nodes=30), st.booleans())
def test_backward(backward, args, from_sum):
    grad = args[0].new_ones(()).expand_as(args[0]) if from_sum else torch.randn_like(args[0])
    assert_near(backward(grad, *args), gradients(reference, grad, *args))


@pytest.mark.parametrize("name", STAGES[1:])
@pytest.mark.parametrize("features", [7, 32])
def test_graphs_large_enough_for_threads(built, name, features):
    torch.manual_seed(0)
    args = problem(graphs.molecules(200), 5600, features, 4)
    assert_near([built(name).message_pass(*args)], [reference(*args)])


def test_backward_with_a_hub_larger_than_a_tile(backward):
    torch.manual_seed(0)
    spokes = torch.stack([torch.full((260,), 500), torch.arange(260)])
    args = problem(graphs.both_ways(torch.cat([spokes, graphs.molecules(20)], 1)), 900, 8, 3)
    grad = torch.randn_like(args[0])
    assert_near(backward(grad, *args), gradients(reference, grad, *args))


@pytest.mark.parametrize("molecules", [1, 9])
def test_a_few_wide_tiles(backward, molecules):
    torch.manual_seed(0)
    args = problem(graphs.molecules(molecules), 25 * molecules, 261, 3)
    grad = torch.randn_like(args[0])
    assert_near([message_pass(*args)], [reference(*args)])
    assert_near(backward(grad, *args), gradients(reference, grad, *args))


def shuffled_nodes(edges):
    return torch.randperm(int(edges.max()) + 1)[edges]


def one_bridge(edges):
    return graphs.both_ways(torch.cat([edges, torch.tensor([[3], [int(edges.max())]])], 1))


def with_a_star(edges):
    spokes = torch.stack([torch.full((620,), 700), torch.arange(620)])
    return graphs.both_ways(torch.cat([edges, spokes], 1))


@pytest.mark.parametrize("steps", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("change", [torch.clone, shuffled_nodes, one_bridge, with_a_star])
@pytest.mark.parametrize("threads", [1, 3])
def test_batches_that_can_and_cannot_be_cut_between_graphs(built, change, steps, threads):
    """Odd and even steps leave messages in different places. Stage 4 is the faster reference."""
    torch.manual_seed(0)
    args = problem(change(graphs.molecules(90)), 2260, 19, steps)
    grad, plain = torch.randn_like(args[0]), built(STAGES[3])
    with using_threads(threads):
        got = message_pass(*args), *gradients(message_pass, grad, *args)
    assert_near(got, [plain.message_pass(*args), *plain.message_pass_backward(grad, *args)])


@pytest.mark.parametrize("graph", [graphs.random, graphs.hubs])
@pytest.mark.parametrize("nodes", [40, 3000, 70000])
def test_sorting_many_edges(built, graph, nodes):
    torch.manual_seed(0)
    x, edges, *model = problem(graph(nodes, 30000), nodes, 1, 1)
    saving, count = built(STAGE).message_pass_saving, edges.shape[1]
    target, reverse, start = saving(x, edges, *model)[1].split([count, count, nodes + 1])
    ordered = edges[:, (edges[0] * nodes + edges[1]).argsort()]
    assert torch.equal(target, ordered[1])
    assert torch.equal(ordered[:, reverse], ordered.flip(0))
    assert torch.equal(start, torch.searchsorted(ordered[0].contiguous(), torch.arange(nodes + 1)))

    for e in (edges[0] != edges[1]).nonzero()[:5, 0].tolist():
        i, j = edges[:, e].tolist()
        with pytest.raises(ValueError, match=f"lists {i} -> {j} twice"):
            saving(x, torch.cat([edges, edges[:, e : e + 1]], 1), *model)
        with pytest.raises(ValueError, match=f"lists {j} -> {i} but not {i} -> {j}"):
            saving(x, edges[:, torch.arange(count) != e], *model)


def test_too_many_nodes_are_refused():
    x, weights = torch.empty(2**31, 0), torch.empty(0, 0)
    with pytest.raises(ValueError, match=r"x must have under 2\^31 rows"):
        message_pass(x, STAR, weights, weights, 2)


def test_worked_example(stage):
    """The centre tells leaf 1 its own 1, plus twice what leaves 2 and 3 said."""
    x, one = torch.tensor([[1.0], [10], [100], [-1000]]), torch.ones(1, 1)
    assert stage(x, STAR, one, 2 * one, 2).flatten().tolist() == [110, 201, 21, 221]


def test_offsets_past_32_bits(stage, far_apart):
    args = far_apart(4, 2), STAR, torch.eye(2), torch.eye(2), 2
    assert_close(stage(*args), reference(*args))


@pytest.mark.parametrize("leaves", [3, 8])
@pytest.mark.parametrize("huge", [1e30, torch.inf, torch.nan])
def test_a_huge_message_does_not_come_back(stage, leaves, huge):
    edges = graphs.both_ways(torch.tensor([[0] * leaves, [*range(1, leaves + 1)]]))
    x, one = torch.ones(leaves + 1, 1), torch.ones(1, 1)
    x[1] = huge
    out = stage(x, edges, one, one, 2)
    assert out[1] == leaves
    assert_close(out[2], x[1], equal_nan=True)


def test_every_run_and_edge_order_gives_the_same_bits():
    torch.manual_seed(0)
    x, edges, *model = problem(graphs.hubs(3000, 20000), 3000, 16, 3, torch.float32)
    orders = edges, edges, edges.flip(1)
    first, *others = (
        (message_pass(x, order, *model), *gradients(message_pass, x, x, order, *model))
        for order in orders
    )
    for other in others:
        assert_close(other, first, rtol=0, atol=0)


@pytest.mark.parametrize(
    "position, value, message",
    [
        (0, torch.zeros(4), "x must have shape"),
        (0, torch.zeros(4, 2).half(), "x must be float32"),
        (1, STAR.t(), "edges must have shape"),
        (1, STAR.int(), "edges must be int64"),
        (1, STAR + 1, r"edges\[0, 5\] is 4, but x has 4 rows"),
        (1, STAR - 1, r"edges\[0, 0\] is -1"),
        (1, torch.tensor([[0, 1], [1, 2**32]]), r"edges\[1, 1\] is 4294967296"),
        (1, STAR[:, 1:], "edges lists 1 -> 0 but not 0 -> 1"),
        (1, torch.tensor([[0, 1, 2], [1, 2, 0]]), "edges lists 0 -> 1 but not 1 -> 0"),
        (1, STAR.repeat(1, 2), "edges lists 0 -> 1 twice"),
        (2, torch.zeros(2, 3).double(), "w_node must have shape"),
        (3, torch.zeros(2, 2), "w_edge must have the dtype"),
        (4, -1, "steps must be"),
    ],
)
def test_errors_name_the_argument(stage, position, value, message):
    args = list(problem(STAR, 4, 2, 2))
    args[position] = value
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        stage(*args)


def test_the_dense_stage_refuses_a_large_graph(built):
    with pytest.raises(ValueError, match="x may have at most 256 rows"):
        built(STAGES[0]).message_pass(*problem(STAR, 257, 2, 2))


def test_backward_refuses_what_the_forward_did_not_save(built):
    x, edges, *model = problem(STAR, 4, 2, 3)
    _, graph, saved = built(STAGE).message_pass_saving(x, edges, *model)
    with pytest.raises(ValueError, match="graph must be the one"):
        torch.ops.ladder.message_pass_backward(x, x, graph + 1, saved, *model)
    with pytest.raises(ValueError, match="saved must have shape"):
        torch.ops.ladder.message_pass_backward(x, x, graph, saved[1:], *model)


def test_backward_refuses_an_edge_that_leaves_its_tile(built):
    torch.manual_seed(0)
    x, edges, *model = problem(graphs.molecules(40), 1000, 2, 3)
    _, graph, saved = built(STAGE).message_pass_saving(x, edges, *model)
    graph[edges.shape[1]] = edges.shape[1] - 1
    with pytest.raises(ValueError, match="graph must be the one"):
        torch.ops.ladder.message_pass_backward(x, x, graph, saved, *model)


def trainable():
    torch.manual_seed(0)
    x, edges, w_node, w_edge, steps = problem(graphs.random(6, 20), 6, 3, 3)
    return x.requires_grad_(), edges, w_node.requires_grad_(), w_edge.requires_grad_(), steps


def test_gradcheck():
    assert torch.autograd.gradcheck(message_pass, trainable())


def test_func_grad():
    x, *rest = trainable()
    got, expected = (
        torch.func.grad(lambda x, f=f: f(x, *rest).sum())(x) for f in (message_pass, reference)
    )
    assert_close(got, expected)


def test_other_derivatives_raise():
    x, edges, w_node, w_edge, steps = args = trainable()
    (grad,) = torch.autograd.grad(message_pass(*args).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        grad.sum().backward()
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward mode"):
        dual = forward_ad.make_dual(x.detach(), x.detach())
        message_pass(dual, edges, w_node.detach(), w_edge.detach(), steps)


@pytest.mark.parametrize("name", ["message_pass", "message_pass_saving"])
def test_opcheck(built, name):
    torch.library.opcheck(getattr(built(STAGE), name).default, trainable())


def test_compiles_as_one_graph():
    args = trainable()
    compiled = torch.compile(message_pass, fullgraph=True, backend="aot_eager")
    assert_near(gradients(compiled, args[0], *args), gradients(reference, args[0], *args))
