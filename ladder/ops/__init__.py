"""The best stage of each operator, as a PyTorch operator that is built when first called."""

from ladder.ops.add import add
from ladder.ops.block_sum import block_sum
from ladder.ops.index_select import index_select

__all__ = ["add", "block_sum", "index_select"]
