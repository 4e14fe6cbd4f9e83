import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from ladder.bench import clouds
from ladder.ops import registration, three_nn
from ladder.ops.reference.three_nn import three_nn as reference
from ladder.ops.three_nn import STAGE

EARLY = [f"three_nn/{name}.cpp" for name in ("1_scalar", "2_columns", "3_lanes")]
INF, NAN = torch.inf, torch.nan
KINDS = clouds.uniform, clouds.surface, clouds.clustered, clouds.strided


@pytest.fixture(scope="module", params=[*EARLY, STAGE, "sse2"])
def stage(request, built):
    return built(request.param).three_nn


def assert_same(got, expected):
    assert_close(got, expected, rtol=0, atol=0)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    kind=st.sampled_from(KINDS),
    batch=st.integers(0, 3),
    n=st.sampled_from([0, 1, 7, 17, 130, 301]),
    m=st.sampled_from([0, 1, 2, 3, 4, 33, 257, 700]),
    spacings=st.sampled_from([1, 6, 1000]),
    origin=st.sampled_from([0, -(2**22)]),
    dtype=st.sampled_from([torch.float32, torch.float64]),
    spoiled=st.booleans(),
)
def test_exact_on_lattices(stage, kind, batch, n, m, spacings, origin, dtype, spoiled):
    """Whole numbers make every distance exact, and ties and duplicates common."""
    torch.manual_seed(n + m)
    queries, points = ((kind(batch, k) * spacings).round().to(dtype) + origin for k in (n, m))
    for cloud in (queries, points) if spoiled else ():
        for value in (NAN, INF, -INF):
            cloud[torch.rand(cloud.shape) < 0.03] = value
    assert_same(stage(queries, points), reference(queries, points))


@pytest.mark.parametrize("kind", KINDS)
def test_clouds_large_enough_for_threads(stage, kind):
    torch.manual_seed(0)
    queries, points = kind(1, 5000), kind(1, 5003)
    distances, indices = stage(queries, points)
    rows = slice(None, None, 25)
    assert_close(distances[:, rows], reference(queries[:, rows], points)[0], rtol=1e-5, atol=0)
    offsets = points[0, indices[0]] - queries[0, :, None]
    assert_close(distances[0], offsets.square().sum(-1), rtol=1e-5, atol=0)


@pytest.mark.parametrize("n", [1, 4, 5])
def test_a_few_queries_in_a_large_cloud(stage, n):
    torch.manual_seed(0)
    queries, points = torch.randint(9, (3, n, 3)).float(), torch.randint(9, (3, 3, 9000)).float().mT
    points[:, ::7, 0], points[:, ::11, 1], queries[2, 0, 0] = NAN, INF, NAN
    assert_same(stage(queries, points), reference(queries, points))


def test_worked_example(stage):
    queries = torch.tensor([[[0.0, 0, 0], [NAN, 0, 0]]])
    points = torch.tensor([[[INF, 0, 0], [0, 2, 0], [0, NAN, 0], [-2, 0, 0]]])
    distances, indices = stage(queries, points)
    assert distances.tolist() == [[[4, 4, INF], [INF, INF, INF]]]
    assert indices.tolist() == [[[1, 3, 0], [0, 0, 0]]]


def test_sliced_and_expanded_inputs(stage):
    torch.manual_seed(0)
    queries = torch.randint(50, (2, 90, 7)).float()[:, 1::2, 1::2]
    points = torch.randint(50, (1, 60, 3)).float().expand(2, -1, -1)
    assert_same(stage(queries, points), reference(queries, points))


def test_offsets_past_32_bits(stage, far_apart):
    points = far_apart(5, 3)[None]
    assert_same(stage(points, points), reference(points, points))


@pytest.mark.parametrize("dtype, powers", [(torch.float32, 60), (torch.float64, 500)])
def test_the_deepest_tree(stage, dtype, powers):
    points = torch.zeros(1, 2 * powers, 3, dtype=dtype)
    points[0, :, 0] = 2.0 ** torch.arange(-powers, powers, dtype=dtype)
    assert_same(stage(points, points), reference(points, points))


def test_a_million_copies_of_one_point_are_not_all_compared():
    points = torch.ones(1, 10**6, 3)
    distances, indices = three_nn(points + 1, points)
    assert (distances == 3).all() and (indices == torch.arange(3)).all()


@pytest.mark.parametrize(
    "queries, points, message",
    [
        (torch.zeros(4, 3), torch.zeros(1, 4, 3), "queries must have shape"),
        (torch.zeros(1, 4, 3), torch.zeros(2, 4, 3), "points must have shape"),
        (torch.zeros(1, 4, 3), torch.zeros(1, 4, 2), "points must have shape"),
        (torch.zeros(1, 4, 3).half(), torch.zeros(1, 4, 3).half(), "queries must be float32"),
        (torch.zeros(1, 4, 3), torch.zeros(1, 4, 3).double(), "points must have the dtype"),
        (torch.zeros(1, 4, 3), torch.zeros(1, 1, 3).expand(1, 2**31, 3), r"under 2\^31 rows"),
    ],
)
def test_errors_name_the_argument(stage, queries, points, message):
    with pytest.raises((ValueError, TypeError), match=message):
        stage(queries, points)


def leaves(n, m):
    torch.manual_seed(0)
    return tuple(torch.rand(2, k, 3, dtype=torch.float64, requires_grad=True) for k in (n, m))


@pytest.mark.parametrize("m", [0, 2, 6])
def test_derivatives_of_every_kind(m):
    def finite_distances(queries, points):
        return three_nn(queries, points)[0].nan_to_num(posinf=0)

    assert torch.autograd.gradcheck(finite_distances, leaves(4, m), check_forward_ad=True)
    assert m == 0 or torch.autograd.gradgradcheck(finite_distances, leaves(4, m))


def test_a_nan_point_spoils_no_other_gradient():
    queries, points = leaves(4, 3)
    points.data[:, 0] = NAN
    got = torch.autograd.grad(three_nn(queries, points)[0].sum(), (queries, points))
    clean = (queries[:, :, None] - points[:, None, 1:]).square().sum()
    assert_close(got, torch.autograd.grad(clean, (queries, points)))


def test_opcheck():
    registration.load(STAGE)
    torch.library.opcheck(torch.ops.ladder.three_nn.default, leaves(5, 7))


def test_compiles_as_one_graph():
    inputs = leaves(5, 7)
    got = torch.compile(three_nn, fullgraph=True, backend="aot_eager")(*inputs)
    expected = reference(*inputs)
    assert_close(got, expected)
    assert_close(*(torch.autograd.grad(found[0].sum(), inputs) for found in (got, expected)))
