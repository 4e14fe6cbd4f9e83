from pathlib import Path

import pytest
import torch

import ladder
from ladder.tracing import traced_variant


@pytest.fixture(autouse=True)
def _needs_tracing():
    if traced_variant() is None:
        pytest.skip("tracing needs g++ on Linux")


@pytest.fixture(scope="session")
def traced():
    """Traces a kernel of kernels.cu. Only the child builds it, so there is no plain build."""
    source = Path(__file__).with_name("kernels.cu")

    def run(name, a=0, b=0, x=None, out=None):
        def call(x, out):
            getattr(ladder.build(source), name)(x, out, a, b)
            return out

        x = torch.arange(4096.0) if x is None else x
        return ladder.trace(call, x, torch.zeros(4096) if out is None else out)

    return run
