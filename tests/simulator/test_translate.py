from pathlib import Path

import pytest

from ladder.simulator import Unsupported, translate

KERNELS = sorted((Path(__file__).parent / "kernels").iterdir())


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.name)
def test_lines_stay_where_they_are(path):
    lines = path.read_text().split("\n")
    marked = [line if line.endswith("\\") else f"{line} /*{n}*/" for n, line in enumerate(lines)]
    for n, line in enumerate(translate(path.name, "\n".join(marked)).split("\n")):
        assert line.endswith((f"/*{n}*/", "\\")) or lines[n].startswith("#pragma unroll")


@pytest.mark.parametrize(
    "text",
    [
        '// k<<<1, 1>>>(); __shared__ x.is_cuda()\n/* __global__ { */ auto s = "<<< cub::x";',
        'auto s = R"x(__global__ void f() { ")x"; char c = \'"\'; int n = 1\'000;',
        "friend ostream& operator<<<T>(ostream&, A<B<C<T>>>);",
        "__global__ void declared(int* x);",
        "__device__ float f(float x) { return x; } auto g = [] __device__(int i) { return i; };",
        "__device__ V operator+(V a, V b); __device__ bool operator==(V a, V b);",
        "x.to(at::kCPU); bool is_cuda = false; int thrust, cub;",
        "#error don't\n#define EMPTY\n#define STRING(x) \\\n  #x",
    ],
)
def test_text_that_only_looks_like_cuda_is_left_alone(text):
    assert translate("a.cu", text) == text


def test_a_kernel_whose_branches_each_open_a_block():
    text = "__global__ void f() {\n#if A\n if (a) {\n#else\n if (b) {\n#endif\n }\n}\nvoid g() {}"
    assert translate("a.cu", text).endswith("#endif\n }\n}; }\nvoid g() {}")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("thrust::sort(a, b);", "Thrust (thrust::sort)"),
        ("nvcuda::wmma::mma_sync(d, a, b, c);", "tensor cores"),
        ("namespace cg = cooperative_groups; cg::sync(g);", "cooperative groups (cg::sync)"),
        ("cublasSgemm(handle);", "cuBLAS (cublasSgemm)"),
        ("curand_uniform(&state);", "random numbers"),
        ("tex2D<float>(t, x, y);", "textures"),
        ("cudaEventElapsedTime(&ms, a, b);", "GPU time"),
        ("__shfl_down(x, 1);", "warp calls without _sync"),
        ("__fadd_rz(a, b);", "directed rounding"),
        ("#define SHARED __shared__", "__shared__ inside a macro"),
    ],
)
def test_what_is_not_modelled_is_named(text, name):
    assert f"the simulator does not model {name}" in translate("a.cu", text)


@pytest.mark.parametrize("text", ["\nk<<<1, 1>>(x);", "\n__global__ void f() { if (x) {\n}"])
def test_unmatched_brackets_name_their_line(text):
    with pytest.raises(Unsupported, match=r"a.cu:2: this '.*' has no matching"):
        translate("a.cu", text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("TORCH_CHECK(a.is_cpu() == b.is_cpu());", "TORCH_CHECK(a.is_cuda() == b.is_cuda());"),
        ("TORCH_CHECK(a.is_cpu() || a.is_cuda());", "TORCH_CHECK(a.is_cuda() || a.is_cpu());"),
        ("if (d == at::Device(at::kCPU))", "if (d == at::Device(at::kCUDA))"),
        ("REGISTER_DEVICE_IMPL(f, CUDA, g);", "REGISTER_DEVICE_IMPL(f, CPU, g);"),
        ("h.operator __half()", "h.operator float()"),
    ],
)
def test_the_devices_trade_places(text, expected):
    assert translate("a.cu", text) == expected
