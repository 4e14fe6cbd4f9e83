"""What `index_select` computes."""

import torch


def index_select(
    x: torch.Tensor, dim: int, index: torch.Tensor, out: torch.Tensor | None = None
) -> torch.Tensor:
    """The slices of `x` along `dim` that `index` lists, written into `out` if that is given."""
    if ((index < 0) | (index >= x.size(dim))).any():
        raise IndexError(f"index is out of range for a dimension of size {x.size(dim)}")
    selected = x.movedim(dim, 0)[index].movedim(0, dim)
    if out is not None and out.shape != selected.shape:
        raise ValueError(f"out must have shape {tuple(selected.shape)}")
    return selected if out is None else out.copy_(selected)
