"""ladder.trace against counts worked out by hand. A warp of floats is 128 bytes, or 4 sectors."""

import pytest
import torch

import ladder
from ladder.tracing import Traffic


@pytest.mark.parametrize(
    ("stride", "offset", "sectors", "fewest"),
    [
        (1, 0, 4, 4),
        (1, 1, 5, 4),
        (1, 8, 4, 4),
        (2, 0, 8, 4),
        (3, 0, 12, 4),
        (8, 0, 32, 4),
        (33, 0, 32, 4),
        (0, 5, 1, 1),
        (-1, 63, 4, 4),
    ],
)
def test_strides_and_offsets(traced, stride, offset, sectors, fewest):
    trace = traced("strided", stride, offset)
    assert trace.loads == Traffic(requests=2, sectors=2 * sectors, fewest_sectors=2 * fewest)
    assert trace.launches[0].loads.sectors_per_request == sectors
    assert trace.stores == Traffic(2, 8, 8)
    assert [advice.kind for advice in trace.advice] == ["uncoalesced"] * (sectors >= 8)


def test_a_storage_offset_counts(traced):
    assert traced("strided", 1, x=torch.ones(100)[1:]).loads.sectors_per_request == 5


def test_a_float4_is_one_request(traced):
    trace = traced("wide")
    assert trace.loads == trace.stores == Traffic(1, 16, 16)


def test_halves_passed_to_a_device_function(traced):
    trace = traced("halves")
    assert trace.loads == trace.stores == Traffic(2, 4, 4)


# A warp of a 16 x 16 block is two half rows: its stores are 16 pairs of neighbours.
@pytest.mark.parametrize(("side", "store_sectors"), [(32, 32), (16, 16), (8, 8)])
def test_naive_transpose(traced, side, store_sectors):
    trace = traced("transpose", side)
    assert trace.loads == Traffic(128, 512, 512)
    assert trace.stores == Traffic(128, 128 * store_sectors, 512)


@pytest.mark.parametrize(("pitch", "conflicts"), [(32, 128 * 31), (33, 0)])
def test_tiled_transpose_with_and_without_padding(traced, pitch, conflicts):
    trace = traced("tiled", pitch)
    (launch,) = trace.launches
    assert (launch.kernel, launch.grid, launch.block) == ("tiled", (2, 2, 1), (32, 8, 1))
    assert launch.line("// fill").by_access() == {
        "load": Traffic(128, 512, 512),
        "shared store": Traffic(128),
    }
    assert launch.line("// drain").shared_loads == Traffic(128, bank_conflicts=conflicts)
    assert (launch.bank_conflicts, launch.sectors, launch.fewest_sectors) == (conflicts, 1024, 1024)
    assert [advice.kind for advice in trace.advice] == ["bank-conflicts"] * bool(conflicts)
    assert torch.equal(trace.result.view(64, 64), torch.arange(4096.0).view(64, 64).t())


# Bytes share words. 8-byte accesses are served by half warps and 16-byte ones by quarters, and
# each part has its own conflicts.
@pytest.mark.parametrize(
    ("size", "conflicts_by_stride"),
    [
        (1, {1: 0, 2: 0, 4: 0, 8: 1}),
        (4, {0: 0, 1: 0, 2: 1, 3: 0, 8: 7, 32: 31}),
        (8, {0: 0, 1: 0, 2: 2 * 1, 3: 0, 16: 2 * 15}),
        (16, {0: 0, 1: 0, 2: 4 * 1, 3: 0, 8: 4 * 7}),
    ],
)
def test_bank_rules(traced, size, conflicts_by_stride):
    for stride, conflicts in conflicts_by_stride.items():
        trace = traced("banks", stride, size)
        assert trace.shared_loads == Traffic(1, bank_conflicts=conflicts), stride
        assert trace.shared_stores == Traffic(32)


def test_lanes_in_different_iterations_do_not_share_a_request(traced):
    trace = traced("one_lane_a_turn", 32)
    assert trace.loads == trace.stores == Traffic(32, 32, 32)


def test_lanes_meet_again_after_an_inner_loop(traced):
    trace = traced("ragged", 5, 3)
    # Each of 5 rounds: a request by all lanes, then two by one. Then a single store.
    assert trace.loads == Traffic(5 * 3, 5 * (4 + 1 + 1), 5 * (4 + 1 + 1))
    assert trace.stores == Traffic(1, 4, 4)


def test_branches_atomics_and_a_half_empty_warp(traced):
    trace = traced("branches")
    assert trace.loads == trace.stores == Traffic(2, 4 + 2, 2 + 1)
    assert trace.atomics == Traffic(2, 2, 2)


def test_the_arguments_are_left_alone(traced):
    out = torch.zeros(64)
    assert traced("strided", 1, out=out).result.tolist() == list(range(64))
    assert not out.any()


def test_the_table_has_a_row_for_each_line_and_access(traced):
    rows = [row.split() for row in str(traced("strided", 2)).splitlines() if "x[i * a" in row]
    assert rows[0][-5:] == ["load", "2", "16", "8", "8.0"]
    assert rows[1][-5:] == ["store", "2", "8", "8", "4.0"]


def test_an_unknown_line_lists_the_known_ones(traced):
    with pytest.raises(LookupError, match=r"(?s)matches 0 lines.*// strided"):
        traced("strided").line("tile")


def test_a_call_that_launches_nothing_is_refused():
    with pytest.raises(ValueError, match="launched no CUDA kernel"):
        ladder.trace(torch.sin, torch.ones(3))
