"""What `block_sum` computes."""

import torch


def block_sum(x: torch.Tensor, block: int) -> torch.Tensor:
    """Row `i` is the sum of rows `i * block` up to `(i + 1) * block` of `x`."""
    rows, cols = x.shape
    whole, spare = divmod(rows, block)
    sums = x[: whole * block].reshape(whole, block, cols).sum(1)
    return torch.cat([sums, x[-spare:].sum(0, keepdim=True)]) if spare else sums
