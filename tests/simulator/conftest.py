from pathlib import Path

import pytest

from ladder.compiler import build

KERNELS = Path(__file__).parent / "kernels"


@pytest.fixture(scope="session")
def simulate():
    """Builds for the simulator even where there is a GPU."""

    def simulated(source, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("LADDER_SIMULATE", "1")
            return build(source, cuda=True, **options)

    return simulated


@pytest.fixture(scope="session")
def features(simulate):
    return simulate(KERNELS / "features.cu")


@pytest.fixture(scope="session")
def extension(simulate):
    return simulate([KERNELS / "binding.cpp", KERNELS / "fill.cu"])
