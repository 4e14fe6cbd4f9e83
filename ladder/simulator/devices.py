"""Makes CPU tensors pass for CUDA tensors: in device checks, options and registrations."""

import re

from ladder.simulator.tokens import Tokens

# CUDA kernels take the CPU's keys. CPU kernels move to keys that lose to those, so that they run
# only for an operator that has no CUDA kernel.
_KEYS = {
    "CUDA": "CPU",
    "CPU": "CompositeExplicitAutograd",
    "AutogradCUDA": "AutogradCPU",
    "AutogradCPU": "AutogradXLA",
}
_SWAPPED = {"CUDA": "CPU", "CPU": "CUDA"}  # in an extension's own registry of kernels by device
_RENAMED = {
    "checkSameGPU": "ladder_checkSameGPU",
    "checkAllSameGPU": "ladder_checkAllSameGPU",
    "STD_CUDA_CHECK": "LADDER_STD_CUDA_CHECK",
    "STD_CUDA_KERNEL_LAUNCH_CHECK": "LADDER_STD_CUDA_KERNEL_LAUNCH_CHECK",
}
_QUALIFIED = {
    ("cuda", "is_available"): "is_available",
    ("cuda", "device_count"): "device_count",
    ("cuda", "synchronize"): "device_synchronize",
    ("accelerator", "DeviceGuard"): "CUDAGuard",
    ("accelerator", "getCurrentDeviceIndex"): "current_device",
}
_METHODS = {
    "is_cuda": "is_cpu",
    "is_cpu": "is_cuda",
    "cuda": "cpu",
    "cpu": "cpu().clone",  # leaving a GPU makes a copy
}
_ENUMS = ("DeviceType", "DispatchKey", "Backend")
_DEMANDS_CPU = re.compile(
    r"[^!=]*is_cpu\(\)\)*|![^!=]*is_cuda\(\)\)*|(?!!).*==[\w:]*(?:kCPU|::CPU)\)*"
)


def rewrite(tokens: Tokens) -> None:
    registration_end = -1
    for at, token in enumerate(tokens):
        called = tokens[at + 1] == "("
        member = tokens[at - 1] in (".", "->")
        if token in _RENAMED:
            tokens[at] = _RENAMED[token]
        elif called and token.isupper() and re.search("IMPL|REGISTER", token):
            keys = _KEYS if "LIBRARY" in token else _SWAPPED
            for key in tokens.outermost(at + 2, (")",)):
                if tokens[key] in keys and tokens[key - 1] == ",":
                    tokens[key] = keys[tokens[key]]
        elif token in ("impl", "dispatch") and called:
            registration_end = max(registration_end, tokens.partner(at + 1))
        elif member and tokens.are(at + 1, "(", ")"):
            _rewrite_method(tokens, at)
        elif token == "kCUDA" or (token in ("CUDA", "AutogradCUDA") and tokens[at - 2] in _ENUMS):
            tokens[at] = token.replace("CUDA", "CPU")
        elif token == "kCPU" or (token == "CPU" and tokens[at - 2] in _ENUMS):
            _rewrite_cpu(tokens, at, registering=at < registration_end)
        elif re.fullmatch(r'"cuda(:0)?"', token) and tokens[at - 1] == "(":
            if {tokens[at - 2], tokens[at - 3]} & {"Device", "device", "to"}:
                tokens[at] = '"cpu"'
        elif tokens[at - 1] == "::" and (name := _QUALIFIED.get((tokens[at - 2], token))):
            tokens.cut(_start_of_name(tokens, at), at)
            tokens[at] = f"at::cuda::{name}"
        elif member and token == "operator" and tokens[at + 1] in ("__half", "__nv_bfloat16"):
            tokens[at + 1] = "float"  # at::Half has that conversion only under nvcc
        elif called and re.fullmatch(r"(STD_)?(TORCH|AT)_\w*(CHECK|ASSERT)\w*|assert", token):
            _refuse_cpu_check(tokens, at + 2)


def _rewrite_method(tokens: Tokens, at: int) -> None:
    method = tokens[at]
    if method == "is_cuda" and tokens.are(at - 4, "type", "(", ")"):
        tokens.cut(at - 4, at)  # what type() returns has no is_cpu()
    if method in _METHODS:
        tokens[at] = _METHODS[method]
    elif method in ("get_device", "get_device_index") or tokens.are(
        at - 4, "device", "(", ")", ".", "index"
    ):
        tokens.append(at + 2, " * 0")  # a CPU tensor says -1


def _start_of_name(tokens: Tokens, at: int) -> int:
    while tokens[at - 1] == "::":
        at -= 2 if tokens.is_name(at - 2) and tokens[at - 2] not in ("case", "return") else 1
    return at


def _rewrite_cpu(tokens: Tokens, at: int, registering: bool) -> None:
    start = _start_of_name(tokens, at)
    value = _start_of_name(tokens, start - 2) if tokens.are(start - 2, "Device", "(") else start
    if {tokens[value - 1], tokens[at + 1]} & {"==", "!=", "case"}:
        tokens[at] = tokens[at].replace("CPU", "CUDA")
    elif registering and tokens[at + 1] == "," and tokens[start - 2] not in ("device", "to"):
        tokens.cut(start, at)
        tokens[at] = f"c10::DispatchKey::{_KEYS['CPU']}"


def _refuse_cpu_check(tokens: Tokens, start: int) -> None:
    """A check for a CPU tensor can only fail, so it says why."""
    stop = tokens.outermost(start, (",", ")"))[-1]
    condition = "".join(tokens[at] for at in range(start, stop))
    if "||" in condition or "?" in condition:
        return
    if any(_DEMANDS_CPU.fullmatch(part) for part in condition.split("&&")):
        tokens.prepend(start, "::ladder::sim::needs_cpu_tensor({__FILE__, __LINE__}) && ")
