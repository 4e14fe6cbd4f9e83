"""Names what the simulator does not model.

A refusal is left in the source as an error for the compiler to report, so that code which the
preprocessor drops, and a header that is included but not used, stop nothing.
"""

import re

from ladder.simulator.tokens import Tokens

_NAMESPACES = {
    "cub": "CUB",
    "thrust": "Thrust",
    "cutlass": "CUTLASS",
    "cute": "CUTLASS",
    "wmma": "tensor cores",
    "cooperative_groups": "cooperative groups",
    "CUDACachingAllocator": "direct use of the caching allocator",
}
_NAMES = {
    "cuBLAS": r"cublas(?!Check|Assert)[A-Z]\w*|getCurrentCUDABlasHandle",
    "cuDNN": r"cudnn[A-Z]\w*",
    "cuSPARSE, cuSOLVER or cuFFT": r"cu(?:sparse|solver|fft)[A-Z]\w*",
    "NCCL": r"nccl[A-Z]\w*",
    "random numbers on the device": r"curand(?:_\w+|[A-Z]\w*)?|PhiloxCudaState|CUDAGeneratorImpl",
    "textures and surfaces": r"(?:tex|surf)[123]D(?:fetch|Lod|Layered|read|write)?"
    r"|cuda(?:Texture|Surface|BindTexture|ResourceDesc|Array|MallocArray)\w*",
    "pitched memory": r"cuda(?:MallocPitch|Malloc3D|Mem(?:cpy|set)[23]D)\w*",
    "CUDA graphs": r"cudaGraph\w*|cudaStream(?:Begin|End)Capture|CUDAGraph",
    "launches without <<< >>>": r"cudaLaunch(?:Cooperative)?Kernel\w*",
    "the driver API": r"cu(?:Init|LaunchKernel|(?:Ctx|Module|Mem|TensorMap)[A-Z]\w*)|nvrtc[A-Z]\w*",
    "occupancy queries": r"cudaOccupancy\w+|cudaFuncGetAttributes",
    "several devices": r"cuda(?:MemcpyPeer|DeviceEnablePeerAccess|Ipc)\w*",
    "GPU time": r"cudaEventElapsedTime|clock64",
    "asynchronous copies": r"__pipeline_\w+|memcpy_async",
    "thread block clusters": r"__cluster_dims__",
    "8-bit and 4-bit floating point": r"__nv_fp[468]\w*",
    "CUDA's complex types": r"(?:make_)?cu(?:Float|Double)?Complex",
    "warp calls without _sync": r"__(?:shfl(?:_up|_down|_xor)?|ballot|any|all)",
    "directed rounding": r"__(?:[fd](?:add|sub|mul|div|rcp|sqrt)|fmaf?|double2float)_r[zud]",
    "SIMD video intrinsics": r"__v(?:abs|add|avg|cmp|hadd|max|min|neg|sad|set|sub)[a-z]*[24]",
}
_REFUSED = re.compile("|".join(f"({names})" for names in _NAMES.values()))

# Whatever the simulator has of these headers is in the prelude; the rest is refused on use.
# In quotes, a name that an extension might give its own header is left alone.
_CUDA_HEADER = re.compile(
    r"""\#\s*include\s*(?:
      <(?: (?:cub|thrust|cutlass|cute|cuda|cooperative_groups|nvtx3|crt)/[^>]*
         | (?:(?:math|vector)_functions | (?:builtin|device|library)_types | mma | nccl | cudnn)\.h
      )>
    | [<"](?:
          (?: cuda_(?:(?:device_)?runtime_api|profiler_api|pipeline|fp[468]|texture_types)
            | device_(?:launch_parameters|functions|atomic_functions) | sm_\d+_\w+ | host_defines
            | cublas(?:_v2|_api|Lt)? | curand(?:_kernel)? | cusparse(?:_v2)? | cusolverDn | cufft
            | math_constants | cuComplex | cooperative_groups | nvrtc | nvToolsExt )\.h
        | cuda_(?:fp|bf)16\.hpp
        | (?: THC/ | ATen/cudnn/ | c10/cuda/(?!CUDAMathCompat)
            | ATen/cuda/(?! DeviceUtils | NumericLimits | (?:CUDA)?Apply
                          | detail/(?:IndexUtils|TensorInfo|IntegerDivider))
          )[^>"]*
      )[>"]
    )""",
    re.VERBOSE,
)


def refusal(what: str) -> str:
    return f'_Pragma("GCC error \\"the simulator does not model {what}\\"") '


def rewrite(tokens: Tokens) -> None:
    namespaces = dict(_NAMESPACES)
    for at, token in enumerate(tokens):
        if include := _CUDA_HEADER.match(token):
            tokens[at] = token[include.end() :]
        elif token in namespaces and tokens.are(at - 3, "namespace", tokens[at - 2], "="):
            namespaces[tokens[at - 2]] = namespaces[token]
        elif token in namespaces and tokens[at + 1] == "::":
            tokens.prepend(at, refusal(f"{namespaces[token]} ({token}::{tokens[at + 2]})"))
        elif token == "cuda" and tokens[at - 1] != "::" and tokens.are(at + 1, "::", "std"):
            tokens.prepend(at, refusal("libcu++ (cuda::std)"))
        elif token in ("this_thread_block", "this_grid", "tiled_partition", "coalesced_threads"):
            tokens.prepend(at, refusal(f"cooperative groups ({token})"))
        elif (found := _REFUSED.fullmatch(token)) and found.lastindex:
            tokens.prepend(at, refusal(f"{list(_NAMES)[found.lastindex - 1]} ({token})"))
        elif token in ("asm", "__asm", "__asm__") and not tokens.name.endswith((".cpp", ".cc")):
            _refuse_ptx(tokens, at)


def _refuse_ptx(tokens: Tokens, at: int) -> None:
    opening = tokens.outermost(at, "(")[-1]
    if tokens[opening + 1] == '""':  # only a barrier to the optimiser
        return
    instructions = tokens.cut(at, tokens.partner(opening) + 1)
    if re.search(r'\(\s*"\s*trap;\s*"\s*\)', instructions):
        tokens[at] = "__trap()"
    else:
        tokens[at] = "::ladder::sim::inline_ptx()"
