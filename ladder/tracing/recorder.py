"""Records what traced kernels do with memory. Runs in a process that has loaded them."""

import ctypes
import functools
import gc
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from ctypes import c_bool, c_char_p, c_size_t, c_void_p
from typing import Any

import numpy as np
import torch

from ladder.compiler import loaded_modules
from ladder.tracing.advice import advise
from ladder.tracing.counts import Instruction, Launch, Traffic
from ladder.tracing.messages import ACCESSES, explain
from ladder.tracing.places import locate_sites
from ladder.tracing.results import Recording, Region, Touch
from ladder.tracing.variant import can_use_threads, runtime_library, unseen_threading

# They take turns, so this many cost little on one core. Seven seldom divides a length, so chunks
# end in the middle of whatever pattern the input has.
THREADS = 7

SAMPLE = np.dtype(
    [("offset", "u8"), *((name, "u4") for name in ("buffer", "size", "thread", "request", "cost"))],
    align=True,
)


@functools.cache
def _runtime() -> ctypes.CDLL:
    runtime = ctypes.CDLL(str(runtime_library()))
    runtime.ladder_trace_start.argtypes = [c_bool, c_bool]
    runtime.ladder_trace_name.argtypes = [c_void_p, c_char_p, c_size_t, c_char_p, c_size_t]
    runtime.ladder_trace_storage.argtypes = [c_void_p, c_size_t]
    runtime.ladder_trace_stop.restype = c_char_p
    return runtime


@contextmanager
def record(
    tensors: Mapping[str, torch.Tensor], launches: list[Launch] | None = None
) -> Iterator[Recording]:
    """Watches the traced kernels that the block calls. `tensors` names their arguments.

    If `launches` is given, each launch's counts and a sample of its accesses are added to it.
    """
    runtime, recording = _runtime(), Recording()
    named = {name: tensor for name, tensor in tensors.items() if _has_memory(tensor)}
    masks = {name: _elements_in_storage(tensor) for name, tensor in named.items()}
    unseen = [unseen_threading(module.binary.path) for module in loaded_modules()]
    openmp = sorted(call for calls, _ in unseen for call in calls)
    if openmp:
        recording.unseen.append(f"OpenMP that is not modelled ({openmp[0]})")
    if any(starts_threads for _, starts_threads in unseen):
        recording.unseen.append("threads started by std::thread or pthread_create")

    threads = torch.get_num_threads()
    torch.set_num_threads(THREADS)
    runtime.ladder_trace_start(launches is not None, not openmp)
    try:
        for name, tensor in named.items():
            storage, mask = tensor.untyped_storage()._cdata, masks[name]
            runtime.ladder_trace_name(storage, name.encode(), tensor.itemsize, mask, len(mask))
        # A kernel may also be given tensors that a Python wrapper holds.
        others = [value for value in gc.get_objects() if _has_memory(value)]
        for tensor in others:
            buffer_of(tensor)
        yield recording
    finally:
        try:
            report = json.loads(runtime.ladder_trace_stop(), strict=False)
            _fill(recording, report, launches)
        finally:
            runtime.ladder_trace_finish()
            torch.set_num_threads(threads)


def buffer_of(tensor: torch.Tensor) -> int:
    """During a recording: the number that samples know this tensor's storage by."""
    storage = tensor.untyped_storage()
    return int(_runtime().ladder_trace_storage(storage.data_ptr(), storage.nbytes()))


def _has_memory(tensor: Any) -> bool:
    plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and torch._C._has_storage(tensor)
    return plain and tensor.is_cpu and tensor.untyped_storage().nbytes() > 0


def _elements_in_storage(tensor: torch.Tensor) -> bytes:
    """A flag for each element of the storage that is in the view; empty if they all are."""
    count = tensor.untyped_storage().nbytes() // tensor.itemsize
    if tensor.is_contiguous() and tensor.numel() == count:
        return b""
    mask = np.zeros(count, np.uint8)
    from_first = mask[tensor.storage_offset() :]
    np.lib.stride_tricks.as_strided(from_first, tensor.shape, tensor.stride())[...] = 1
    return mask.tobytes()


def _fill(recording: Recording, report: dict[str, Any], kept: list[Launch] | None) -> None:
    places = locate_sites(report)
    launches = [
        Launch(
            tuple(
                Instruction(
                    places[entry["site"]],
                    ACCESSES[entry["op"]],
                    entry["shared"],
                    Traffic(*entry["traffic"]),
                    np.frombuffer(ctypes.string_at(*entry["sample"]), SAMPLE),
                )
                for entry in launch["instructions"]
            ),
            launch["kernel"],
            tuple(launch["grid"]),
            tuple(launch["block"]),
        )
        for launch in report["launches"]
    ]
    recording.launches = len(launches)
    for fault in explain(report["findings"], places, launches):
        (recording.advice if fault.kind == "same-value-writes" else recording.faults).append(fault)
    touches = (Touch(place=places[entry.pop("site")], **entry) for entry in report["touches"])
    recording.touches = list(dict.fromkeys(touches))
    threaded = any(can_use_threads(module.binary.path) for module in loaded_modules())
    recording.regions = [
        Region(places[entry["site"]], entry["parallel"] and threaded, entry["length"])
        for entry in report["regions"]
    ]
    counted = not any(launch["overflowed"] for launch in report["launches"])
    if counted:
        recording.advice += advise(launches)
    if kept is not None:
        if not counted:
            raise ValueError("one warp does too much to be counted; trace a smaller input")
        kept += launches
