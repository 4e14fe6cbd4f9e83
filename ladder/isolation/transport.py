"""Carries functions, tensors and built operators between processes."""

import functools
import io
import os
import pickle
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import torch

from ladder.compiler import Module, Recipe, loaded_modules, registrations
from ladder.compiler.module import load


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        if type(item) is torch.UntypedStorage:
            # One object per storage, so views of it still alias on the other side.
            flat = torch.empty(0, dtype=torch.uint8, device=item.device).set_(item)
            return _storage, (pickle.PickleBuffer(flat.cpu().numpy().data), item.device)
        if type(item) is torch.Tensor and item.layout == torch.strided and not item.is_meta:
            if item.is_quantized or item.is_conj() or item.is_neg():
                return NotImplemented
            view = item.storage_offset(), item.shape, item.stride()
            return _tensor, (item.untyped_storage(), item.dtype, view, item.requires_grad)
        if isinstance(item, Module):
            return _module, (item.binary.recipe, item.namespace)
        if isinstance(item, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
            return _operator, (str(item),)
        if item is torch.ops or item is torch.classes:  # they pose as modules
            return getattr, (torch, item.__name__.removeprefix("torch."))
        if isinstance(item, torch._ops._OpNamespace):
            return _operator, (item.name,)
        if isinstance(item, torch.library.CustomOpDef):
            written = [a.name for a in item._opoverload._schema.arguments if a.is_write]
            extras = item._abstract_fn, item._backward_fn, item._setup_context_fn
            return _custom_op, (item._qualname, item._init_fn, written, item._schema, *extras)
        if callable(item) and str(getattr(item, "__module__", "")).startswith("ladder_"):
            for module in loaded_modules():  # a pybind function
                if item.__module__ == module.namespace:
                    return getattr, (module, item.__name__)
        return super().reducer_override(item)


def _storage(data: bytearray, device: torch.device) -> torch.UntypedStorage:
    """A copy that torch owns: aligned, resizable and visible to sanitizers, like any other."""
    flat = torch.empty(len(data), dtype=torch.uint8)
    if len(data):
        flat.copy_(torch.frombuffer(data, dtype=torch.uint8))
    return flat.to(device).untyped_storage()


def _tensor(storage: torch.UntypedStorage, dtype: torch.dtype, view: Any, grad: bool) -> Any:
    empty = torch.empty(0, dtype=dtype, device=storage.device)
    return empty.set_(storage, *view).requires_grad_(grad)


def _module(recipe: Recipe, namespace: str) -> Module:
    """The namespace is here only so that it shows in the pickle."""
    return load(recipe)


def _operator(path: str) -> Any:
    if path.startswith("ladder."):
        import_module("ladder.ops")
    return functools.reduce(getattr, path.split("."), torch.ops)


def _custom_op(name: str, body: Any, written: list[str], schema: str, *extras: Any) -> Any:
    fake, backward, setup_context = extras
    operator = torch.library.custom_op(name, body, mutates_args=written, schema=schema)
    if fake:
        operator.register_fake(fake)
    if backward:
        operator.register_autograd(backward, setup_context=setup_context)
    return operator


def _dump(item: Any, buffers: list[pickle.PickleBuffer]) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream, protocol=5, buffer_callback=buffers.append).dump(item)
    return stream.getvalue()


def _needs(pickled: bytes) -> dict[Recipe, list[registrations.Registration]]:
    """The builds whose namespace the pickle mentions, and those that their gradients mention."""
    needed: dict[Recipe, list[registrations.Registration]] = {}
    pending = [pickled]
    while pending:
        text = pending.pop()
        for recipe in (module.binary.recipe for module in loaded_modules()):
            mentioned = not recipe.fixed_namespace and recipe.namespace.encode() in text
            if mentioned and recipe not in needed:
                needed[recipe] = registrations.made_for(recipe)
                pending.append(_dump(needed[recipe], []))
    return needed


def recipes_in(item: Any) -> list[Recipe]:
    return list(_needs(_dump(item, [])))


def pack(item: Any, with_builds: bool = False) -> list[bytes | memoryview]:
    """Pickles, then each tensor's memory uncopied."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = _dump(item, buffers)
    needed = _needs(pickled) if with_builds else {}
    made = [registration for group in needed.values() for registration in group]
    setup = [pickle.dumps(list(needed)), _dump(made, buffers)]
    return [*setup, pickled, *(buffer.raw() for buffer in buffers)]


def send(connection: Connection, parts: list[bytes | memoryview]) -> None:
    connection.send([len(part) for part in parts])
    for part in parts:
        unsent = memoryview(part)
        while unsent:
            unsent = unsent[os.write(connection.fileno(), unsent) :]


def receive(connection: Connection) -> list[bytearray]:
    parts = [bytearray(size) for size in connection.recv()]
    for part in parts:
        unfilled = memoryview(part)
        while unfilled:
            if not (count := os.readv(connection.fileno(), [unfilled])):
                raise EOFError
            unfilled = unfilled[count:]
    return parts


def unpack(parts: list[bytearray]) -> Any:
    recipes, made, pickled, *memory = parts
    for recipe in pickle.loads(recipes):
        load(recipe)
    buffers = iter(memory)
    item = pickle.loads(pickled, buffers=buffers)
    for registration in pickle.loads(made, buffers=buffers):
        registration.replay()
    return item
