"""The reference's answer to one input, and whether another answer is as good."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ladder.checking.comparison import as_tensor, differences, epsilon, is_float, widened
from ladder.checking.examples import size_of


class Answer(NamedTuple):
    result: Any  # as it was returned
    returned: list[Any]  # its leaves, less the arguments that were written
    written: list[Tensor]

    @property
    def tensors(self) -> list[Tensor]:
        return [as_tensor(x) for x in (*self.returned, *self.written)]


class Rejected(Exception):
    """The reference does not accept this input."""


class Oracle:
    """`invented` values were made by repeating or rounding, so their ties mean nothing;
    `converted` ones have another dtype, and are there to catch a misread, not a lost digit."""

    def __init__(
        self,
        evaluate: Callable[[list[Any]], Answer | None],
        values: list[Any],
        invented: bool,
        converted: bool,
    ) -> None:
        self.evaluate, self.values, self.converted = evaluate, values, converted
        self.inputs = [*values, *[torch.zeros(())] * converted]
        self.half = epsilon(values) > 1e-5
        self.invented = invented or converted or self.half
        self.wide = [widened(x) for x in values]
        native = evaluate(values)
        if converted and native is None:
            raise Rejected
        exact = evaluate(self.wide) if epsilon(values) > 1e-10 else None
        if native is None or (exact and _shapes(exact.tensors) == _shapes(native.tensors)):
            best = exact
        else:  # it insists on its own dtype
            best, self.wide = native, values
        if best is None:
            raise Rejected
        self.native, self.exact = native or best, best.tensors
        self._nudged: dict[int, list[Tensor]] = {}

    def wrong(self, index: int, got: Tensor) -> Tensor:
        """The elements of output `index` that no rounding of the inputs would explain."""
        expected = self.exact[index]
        noise = torch.zeros(())
        if self.converted and self.half and is_float(expected) and expected.numel():
            terms = size_of(self.values) / expected.numel()  # which it may add up in half precision
            noise = max(4, terms / 16) * expected.abs().nan_to_num(0.0, 0.0).max()
        wrong = differences(got, expected, self.inputs, noise)
        if wrong.any():
            wrong &= differences(got, self.native.tensors[index], self.inputs, noise)
        draw, patience = 0, 4
        while wrong.any() and patience:
            before, other = int(wrong.sum()), self.nudged(draw)[index]
            if is_float(expected):
                moved = (other - expected).abs().nan_to_num(0.0)
                moved[other.isnan() != expected.isnan()] = torch.inf
                noise = torch.maximum(noise, moved / self.step)
                wrong &= differences(got, expected, self.inputs, noise) & noise.isfinite()
            else:  # an index that the reference itself changes its mind about was a near-tie
                wrong &= other == expected
            draw += 1
            patience = 12 if int(wrong.sum()) < before and draw < 48 else patience - 1
        return wrong

    @property
    def step(self) -> float:
        return epsilon(self.inputs) * (1 if self.half else 4)

    def nudged(self, draw: int) -> list[Tensor]:
        """The answer when each input moves by a few roundings. Draws come in opposite pairs."""
        if draw not in self._nudged:
            generator = torch.Generator().manual_seed(draw // 2)
            step = self.step * (-1) ** draw
            answer = self.evaluate([self._nudge(x, step, generator) for x in self.wide])
            usable = answer and _shapes(answer.tensors) == _shapes(self.exact)
            self._nudged[draw] = answer.tensors if answer and usable else self.exact
        return self._nudged[draw]

    def _nudge(self, x: Any, step: float, generator: torch.Generator) -> Any:
        if not is_float(x) or x.layout != torch.strided:
            return x
        if self.invented or x.is_complex():
            return x * (1 + step * (2 * torch.rand(x.shape, generator=generator).to(x) - 1))
        # The user's exact ties are meant, so equal values move together and round ones not at all.
        shift = (x.frexp().mantissa * 1e7 * (1 + torch.rand((), generator=generator))).sin()
        return torch.where(x == x.bfloat16(), x, x * (1 + step * shift))


def _shapes(tensors: Sequence[Tensor]) -> list[torch.Size]:
    return [x.shape for x in tensors]
