"""The my_operator operator for PyTorch."""

from importlib.util import find_spec
from typing import Any

import torch  # first, because it loads the libraries that ours is linked against

from .registration import register

__all__ = ["my_operator"]

# _C is a plain shared library with no Python in it. Loading it defines the operators.
if (_library := find_spec(f"{__name__}._C")) is None:
    raise ImportError("my_operator has not been compiled: install it as its README says.")
torch.ops.load_library(_library.origin)
register(torch.ops.my_operator_ops)


def my_operator(*args: Any, **kwargs: Any) -> Any:
    """Takes the arguments of its schema, in csrc/kernel.cpp."""
    for value in (*args, *kwargs.values()):
        # register_autograd covers reverse mode only: forward mode would silently get zeros.
        if torch.is_tensor(value) and torch.autograd.forward_ad.unpack_dual(value)[1] is not None:
            raise NotImplementedError("my_operator has no forward-mode derivative")
    return torch.ops.my_operator_ops.my_operator.default(*args, **kwargs)
