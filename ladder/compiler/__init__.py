"""From C++ or CUDA source to a loaded module."""

from ladder.compiler import toolchain
from ladder.compiler.binary import PLAIN, Binary, Variant, compile_recipe, support_library
from ladder.compiler.errors import BuildError, BuildWarning, Place
from ladder.compiler.module import Module, build, loaded_modules
from ladder.compiler.recipe import Recipe

__all__ = [
    "PLAIN",
    "Binary",
    "BuildError",
    "BuildWarning",
    "Module",
    "Place",
    "Recipe",
    "Variant",
    "build",
    "compile_recipe",
    "loaded_modules",
    "support_library",
    "toolchain",
]
