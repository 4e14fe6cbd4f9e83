from glob import glob

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

library = CppExtension(
    "my_operator._C",
    sorted(glob("csrc/*.cpp")),
    depends=sorted(glob("csrc/*.h")),
    # No -march=native: the wheel must run on other people's processors.
    # No -fopenmp: torch::stable::parallel_for runs on torch's own threads.
    extra_compile_args=["-std=c++20", "-O3", "-g0", "-fvisibility=hidden"],
    py_limited_api=True,  # leaves out libtorch_python, which is tied to one Python
)

setup(
    ext_modules=[library],
    cmdclass={"build_ext": BuildExtension.with_options(use_ninja=False)},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},  # one wheel for Python 3.11 and later
)
