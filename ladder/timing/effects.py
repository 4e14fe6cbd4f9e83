"""What a call did, to its result and to its arguments, and how to undo the second."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

Array = torch.Tensor | np.ndarray


@dataclass
class Effect:
    returned: Any
    arrays: list[Array]  # the tensors and arrays among the arguments, as the call left them
    written: list[int]  # which of them it changed
    in_place: bool  # it returned nothing, or one of its arguments

    @property
    def output(self) -> Any:
        if self.returned is not None or not self.arrays:
            return self.returned
        # An `out` that held the answer already shows no change; by convention it comes last.
        outputs = [self.arrays[position] for position in self.written or [-1]]
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def beside(self, other: "Effect") -> Iterator[tuple[str, Any, Any]]:
        """What must match between two calls: its name, this call's value and the other's."""
        if self.returned is not None or other.returned is not None:
            yield "its result", self.output, other.output
        # One that fills `out` may race one that returns a new tensor; only results compare then.
        if self.in_place == other.in_place:
            for position in sorted({*self.written, *other.written}):
                name = f"what it leaves in tensor argument {position + 1}"
                yield name, self.arrays[position], other.arrays[position]


class Arguments:
    """The tensors and arrays among a call's arguments, with a copy of what they first held."""

    def __init__(self, args: tuple[Any, ...]) -> None:
        self.arrays = [leaf for leaf in tree_leaves(args) if isinstance(leaf, Array)]
        self.originals = [_copy(array) for array in self.arrays]
        self.ever_written: set[int] = set()

    def take_effect(self, returned: Any) -> Effect:
        """Record what the call that has just returned did, and restore the arguments."""
        pairs = enumerate(zip(self.arrays, self.originals, strict=True))
        written = [position for position, (now, before) in pairs if not _same_bits(now, before)]
        arrays = [
            _copy(a) if i in written else self.originals[i] for i, a in enumerate(self.arrays)
        ]
        in_place = returned is None or any(
            leaf is array for leaf in tree_leaves(returned) for array in self.arrays
        )
        # Copied, since a result may be a view of an argument, or a buffer that others reuse.
        returned = tree_map_only((torch.Tensor, np.ndarray), _copy, returned)
        self.ever_written.update(written)
        self.restore()
        return Effect(returned, arrays, written, in_place)

    def restore(self) -> None:
        with torch.no_grad():
            for position in self.ever_written:
                self.arrays[position][...] = self.originals[position]  # type: ignore[assignment]


def _copy(array: Array) -> Array:
    return array.detach().clone() if isinstance(array, torch.Tensor) else array.copy()


def _same_bits(a: Array, b: Array) -> bool:
    """Bits rather than values, since NaN does not equal itself."""
    if isinstance(a, torch.Tensor) and isinstance(b, torch.Tensor):
        if not a.is_floating_point():
            return torch.equal(a, b)
        bits = getattr(torch, f"int{8 * a.element_size()}")
        return torch.equal(a.detach().view(bits), b.view(bits))
    return np.asarray(a).tobytes() == np.asarray(b).tobytes()
