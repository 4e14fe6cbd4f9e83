"""The best stage of each operator, as a PyTorch operator that is built when first called."""

from ladder.ops.add import add
from ladder.ops.block_sum import block_sum
from ladder.ops.cube_select import cube_select
from ladder.ops.index_select import index_select
from ladder.ops.message_pass import message_pass
from ladder.ops.three_nn import three_nn

__all__ = ["add", "block_sum", "cube_select", "index_select", "message_pass", "three_nn"]
