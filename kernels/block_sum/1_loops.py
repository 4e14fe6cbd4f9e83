"""Stage 1, Python loops: one loop, run over lists, NumPy arrays and tensors."""

import math
from typing import Any

import numpy as np
import torch


def add_rows(x: Any, sums: Any, block: int) -> None:
    """Add each row of `x` to the row of `sums` that its block owns."""
    for row in range(len(x)):
        for col in range(len(x[row])):
            sums[row // block][col] += x[row][col]


def count_blocks(rows: int, block: int) -> int:
    """The last block may be short, so round up."""
    if block < 1:
        raise ValueError(f"block must be at least 1, got {block}")
    return math.ceil(rows / block)


def block_sum_lists(x: list[list[float]], block: int) -> list[list[float]]:
    sums = [[0.0] * len(x[0]) for _ in range(count_blocks(len(x), block))]
    add_rows(x, sums, block)
    return sums


def block_sum_numpy(x: np.ndarray, block: int) -> np.ndarray:
    rows, cols = x.shape
    sums = np.zeros((count_blocks(rows, block), cols), dtype=x.dtype)
    add_rows(x, sums, block)
    return sums


def block_sum_tensors(x: torch.Tensor, block: int) -> torch.Tensor:
    rows, cols = x.shape
    sums = x.new_zeros((count_blocks(rows, block), cols))
    add_rows(x, sums, block)
    return sums
