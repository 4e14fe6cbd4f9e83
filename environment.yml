# The second route, which brings a compiler:
#   conda env create -f environment.yml && conda activate kernel-ladder
#   pip install --no-deps -e . && make lab BIN="$CONDA_PREFIX/bin"
name: kernel-ladder
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu>=2.11
  - cxx-compiler
  - make
  - cmake
  - ninja
  - pip
  - setuptools
  - cloudpickle
  - filelock
  - jupyterlab
  - matplotlib-base
  - nbformat
  - numpy
  - packaging
  - psutil
  - rich
  # For the tests and the benchmarks' peers
  - hatchling
  - hypothesis
  - nbval
  - numba
  - pykdtree
  - pytest
  - pytest-xdist>=3.8
  - python-build
  - scipy
