import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ladder.bench import clouds
from ladder.ops import cube_select, registration
from ladder.ops.cube_select import STAGE
from ladder.ops.reference.cube_select import cube_select as reference

FLOAT32_ONLY, SCALAR = "cube_select/1_data_ptr.cpp", "cube_select/2_accessor.cpp"
INF, NAN = torch.inf, torch.nan
KINDS = clouds.uniform, clouds.surface, clouds.clustered, clouds.strided


@pytest.fixture(scope="module", params=[FLOAT32_ONLY, SCALAR, STAGE, "sse2"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def stage(name, built):
    return built(name).cube_select


def assert_right(stage, points, radius):
    torch.testing.assert_close(stage(points, radius), reference(points, radius))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    kind=st.sampled_from(KINDS),
    batch=st.integers(0, 3),
    n=st.sampled_from([0, 1, 2, 9, 40, 131, 200]),
    spacings=st.sampled_from([1, 8, 40, 1000]),
    radius=st.sampled_from([0, 1, 2, 2.5, 5, 100, INF]),
    origin=st.sampled_from([0, -(2**22)]),
    dtype=st.sampled_from([torch.float32, torch.float64]),
    spoiled=st.booleans(),
)
def test_exact_on_lattices(name, stage, kind, batch, n, spacings, radius, origin, dtype, spoiled):
    """Whole numbers make every distance exact, and ties, duplicates and the boundary common."""
    torch.manual_seed(n)
    points = (kind(batch, n) * spacings).round().to(dtype) + origin
    for value in (NAN, INF, -INF) if spoiled else ():
        points[torch.rand(points.shape) < 0.03] = value
    if name == FLOAT32_ONLY and dtype == torch.float64:
        with pytest.raises(RuntimeError, match="points must be float32"):
            stage(points, radius)
    else:
        assert_right(stage, points, radius)


@pytest.mark.parametrize("radius", [pytest.param(9, id="grid"), pytest.param(60, id="tree")])
@pytest.mark.parametrize("kind", [clouds.uniform, clouds.surface])
@pytest.mark.parametrize("tuned", [STAGE, "sse2"])
def test_clouds_large_enough_for_threads(built, tuned, kind, radius):
    torch.manual_seed(0)
    points = (kind(1, 5001) * 200).round()
    assert torch.equal(*(built(name).cube_select(points, radius) for name in (tuned, SCALAR)))


def test_worked_example(stage):
    points = torch.tensor([[[0.0, 0, 0], [1, 0, 0], [0, 0, 0], [0.5, -0.5, 0.5], [NAN, 0, 0]]])
    nearest = stage(points, 1.0)[0].tolist()
    assert nearest[0] == [2, 0, 0, 0, 1, 3, 0, 0]
    assert nearest[4] == [4] * 8


def test_sliced_and_expanded_input(stage):
    torch.manual_seed(0)
    assert_right(stage, torch.randint(9, (1, 90, 7)).float()[:, 1::2, 1::2].expand(2, -1, -1), 3)


def test_offsets_past_32_bits(stage, far_apart):
    assert_right(stage, far_apart(5, 3)[None], 6)


@pytest.mark.parametrize("outlier", [1e9, 1e18, -3e38])
def test_one_distant_point(stage, outlier):
    torch.manual_seed(0)
    points = torch.randint(12, (1, 200, 3)).float()
    points[0, 77] = outlier
    assert_right(stage, points, 2)


def test_a_million_copies_of_one_point_are_not_all_compared():
    nearest = cube_select(torch.ones(1, 10**6, 3), 1)[0]
    assert nearest[0, 0] == 1 and (nearest[1:, 0] == 0).all()
    assert (nearest[:, 1:] == torch.arange(10**6)[:, None]).all()


@pytest.mark.parametrize(
    "points, radius, message",
    [
        (torch.zeros(4, 3), 1, "points must have shape"),
        (torch.zeros(1, 4, 2), 1, "points must have shape"),
        (torch.zeros(1, 4, 3).long(), 1, "points must be float32"),
        (torch.zeros(1, 1, 3).expand(1, 2**31, 3), 1, "points has more rows"),
        (torch.zeros(1, 4, 3), -1, "radius must be"),
        (torch.zeros(1, 4, 3), NAN, "radius must be"),
    ],
)
def test_errors_name_the_argument(stage, points, radius, message):
    with pytest.raises((ValueError, TypeError), match=message):
        stage(points, radius)


def test_opcheck():
    registration.load(STAGE)
    points = torch.rand(2, 9, 3, requires_grad=True)
    torch.library.opcheck(torch.ops.ladder.cube_select.default, (points, 0.5))


def test_compiles_as_one_graph_on_points_that_train():
    torch.manual_seed(0)
    points = torch.rand(2, 9, 3, requires_grad=True)
    assert_right(torch.compile(cube_select, fullgraph=True, backend="aot_eager"), points, 0.5)
