"""Expected values follow the CUDA programming guide, worked out apart from the simulator."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import xor
from pathlib import Path

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ladder import simulator
from ladder.compiler import toolchain

SOURCE = Path(__file__).parent / "kernels" / "features.cu"
FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
ONE = (1, 1, 1)
seeded = settings(derandomize=True, deadline=None, max_examples=25)
shapes = st.tuples(*[st.integers(1, 5)] * 3)


def line_of(code):
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if code in line)


@pytest.mark.skipif(not toolchain.nvcc(), reason="nvcc is not installed")
def test_the_kernels_are_real_cuda(tmp_path):
    command = [*toolchain.nvcc_command("sm_80"), "-cubin", SOURCE, "-o", tmp_path / "features"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_builds_without_warnings(features):
    assert (features.backend, list(features.warnings)) == ("simulator", [])


@seeded
@given(grid=shapes, block=shapes)
def test_every_thread_runs_with_its_own_indices(features, grid, block):
    axes = [torch.arange(size, dtype=torch.int32) for size in (*grid[::-1], *block[::-1])]
    expected = torch.stack(torch.meshgrid(*axes, indexing="ij"), dim=-1)
    assert torch.equal(features.indices(grid, block), expected)


def test_every_way_to_write_a_launch(features):
    before = simulator.launch_count()
    assert features.launch_forms().tolist() == [1, 12, 5, 1, 2, 7, 7, 7, 3]
    assert simulator.launch_count() == before + 9


@seeded
@given(rows=st.integers(1, 30), cols=st.integers(1, 30), dtype=st.sampled_from(FLOATS))
def test_tiles_and_packed_accessors(features, rows, cols, dtype):
    x = torch.randn(rows, 2 * cols).to(dtype)[:, ::2]
    assert torch.equal(features.transpose(x), x.t())


@pytest.mark.parametrize("threads", [1, 32, 64, 1024])
@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_dynamic_shared_memory_and_early_returns(features, threads, dtype):
    x = torch.randint(-9, 9, (5, 3000)).to(dtype)
    assert torch.equal(features.row_sums(x, threads), x.sum(1))


def test_every_way_to_declare_shared_memory(features):
    expected = [[1111 * (3 - t) + block + 16 for t in range(4)] for block in range(2)]
    assert features.run("declare_shared", 2, 4, [2, 4]).tolist() == expected


def test_no_block_sees_what_another_left_in_shared_memory(features):
    assert features.run("read_unwritten", 3, 1, [3]).tolist() == [-1] * 3


def test_barriers_count_the_votes_of_threads_that_remain(features):
    assert features.run("vote_in_block", 1, 96, [70, 5]).tolist() == [[35, 1, 0, 1, 0]] * 70


def test_shuffles(features):
    def expected(t):
        warp = t - t % 32
        return [
            warp + 3,
            t - t % 8 + 7,
            t - 3 if t % 16 >= 3 else t,
            t + 5 if t % 8 < 3 else t,
            t - 8 if t & 8 else t,  # xor reaches earlier segments, never later ones
            t ^ 1,
            warp + (1 if t % 2 else 2),
            sum(range(warp, warp + 32)),
        ]

    assert features.run("shuffle", 1, 64, [64, 8]).tolist() == [expected(t) for t in range(64)]


def test_warp_votes_leave_out_lanes_that_have_returned(features):
    expected = [[0x11111, 1, 0, 0xF << (t - t % 4), 7 * (t < 3), 19 - t] for t in range(20)]
    assert features.run("vote_in_warp", 1, 32, [20, 6]).tolist() == expected


def test_lanes_move_in_step_through_volatile_memory(features):
    expected = [[496, t * (t + 1) // 2] for t in range(32)]
    assert features.run("volatile_warp", 1, 32, [32, 2]).tolist() == expected


def test_atomics(features):
    n, two_as_bits = 3 * 41, 0x40000000
    expected = [sum(range(n)), -2 * n, 51 - n, n - 1, 31, reduce(xor, range(n + 1)), 3, 7]
    expected += [two_as_bits, 0, n]
    assert features.run("update_atomically", 3, 41, [11]).tolist() == expected


def test_a_thread_can_poll_for_a_later_thread_of_its_block(features):
    assert features.run("wait_for_later_threads", 1, 64, [3]).tolist() == [1, 2, 3]


@pytest.mark.parametrize("dtype", [*FLOATS, torch.int8, torch.int64])
def test_torch_atomics(features, dtype):
    x, bins = (torch.arange(200) % 3).to(dtype), torch.arange(200) % 7
    expected = torch.zeros(7, dtype=dtype).index_add(0, bins, x)
    assert torch.equal(features.scatter_add(x, bins, 7), expected)


def test_integer_intrinsics(features):
    expected = [8, 31, 4, 2, 0x00552277, 3, -15, 2, -1, 2**31 - 1, 3, 15, 5, 9, 32]
    assert features.run("integer_intrinsics", 1, 1, [15]).tolist() == expected


def test_math_intrinsics(features):
    x = torch.linspace(0.1, 3, 50)
    columns = [x.sin(), x.cos(), x.rsqrt(), x.exp() + x.log(), x.clamp(0, 1) / x]
    columns += [torch.special.ndtr(x), (torch.pi * x).cos(), 0 * x]
    torch.testing.assert_close(features.math(x), torch.stack(columns, dim=1))


@pytest.mark.parametrize("dtype", FLOATS[2:])
def test_half_and_bfloat16_round_correctly(features, dtype):
    a, b = torch.randn(2, 500, generator=torch.Generator().manual_seed(0)).to(dtype)
    product = a.double() * b.double()
    nearest = product.to(dtype)
    below = nearest.nextafter(torch.full_like(a, -torch.inf))
    columns = [a + b, (product + a).to(dtype), 3 * b, a / b, a.where(a > b, -b)]
    columns.append(nearest.where(nearest <= product, below))
    assert torch.equal(features.narrow_math(a, b), torch.stack(columns, dim=1))


def test_memory_symbols_and_error_queries(features):
    invalid_value, invalid_configuration = 1, 9
    errors = [invalid_value] * 2 + [invalid_configuration] * 2 + [0]
    assert features.runtime_api() == [111, 122, 110, 120, 4, *errors]


def test_printf_is_flushed_in_a_fixed_order(features, capfd):
    features.run("print", 2, 2, [1])
    assert capfd.readouterr().out == "".join(
        f"block {block} thread {thread}\n" for block in range(2) for thread in range(2)
    )


def test_launches_from_several_host_threads(features):
    inputs = [torch.randint(9, (20, 500)).float() for _ in range(16)]
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda x: features.row_sums(x, 128), inputs))
    assert all(torch.equal(got, x.sum(1)) for got, x in zip(sums, inputs, strict=True))


@pytest.mark.parametrize(
    ("kernel", "grid", "block", "shared", "message"),
    [
        ("plain", (0, 1, 1), ONE, 0, "invalid configuration argument.*no blocks"),
        ("plain", ONE, (1, 0, 1), 0, "invalid configuration argument.*no threads"),
        ("plain", ONE, (33, 32, 1), 0, "more than 1024 threads"),
        ("plain", ONE, (65536, 65536, 1), 0, "more than 1024 threads"),
        ("plain", ONE, (1, 1, 65), 0, r"exceeds \(1024, 1024, 64\)"),
        ("plain", (1, 65536, 1), ONE, 0, r"grid \(1, 65536, 1\) exceeds"),
        ("plain", ONE, ONE, 49153, "invalid argument.*49153 bytes of shared memory"),
        ("half_full", ONE, ONE, 24577, "49153 bytes of shared memory"),
        ("bounded", ONE, (129, 1, 1), 0, "more than 128 threads, its __launch_bounds__"),
        ("plain", (2**20, 1, 1), (256, 1, 1), 0, "too large to simulate; 262144 such blocks"),
        ("many_barriers", (2**16, 1, 1), (256, 1, 1), 0, "too large to simulate; 16777 such"),
        ("plain", (2**31 - 1, 65535, 65535), (1024, 1, 1), 0, "too large to simulate; 65536 such"),
    ],
)
def test_bad_launches(features, kernel, grid, block, shared, message):
    with pytest.raises(RuntimeError, match=message):
        features.launch(kernel, grid, block, shared)
    features.launch(kernel, (2, 1, 1), (128, 1, 1), 24576)


@pytest.mark.parametrize(
    ("kernel", "code", "message"),
    [
        (
            "fail_assert",
            "assert(block",
            r"device-side assert.*block \(1, 0, 0\), thread \(5, 0, 0\)",
        ),
        ("split_barrier", "< 5) { __sync", r"part of the block.*thread \(5, 0, 0\)"),
        ("absent_lanes", "< 16) *out", "waits for lanes in its mask that never reach it"),
        ("outside_mask", "(0xffff, 1)", r"leaves out the calling lane.*thread \(16, 0, 0\)"),
        ("wait_for_later_block", "kernel.second<<<", "does not model waiting for a later block"),
    ],
)
def test_a_fault_names_its_line_and_leaves_the_simulator_usable(features, kernel, code, message):
    with pytest.raises(RuntimeError, match=rf"features.cu:{line_of(code)}: .*{message}"):
        features.run(kernel, 2, 32, [1])
    assert features.row_sums(torch.ones(2, 100), 64).tolist() == [100, 100]
