"""Explains why a binary that compiled could not be loaded."""

import re

from ladder.compiler import toolchain
from ladder.compiler.errors import BuildError, first_mention, place_in
from ladder.compiler.recipe import Recipe


def load_error(recipe: Recipe, ending: str, log: str) -> BuildError:
    if missing := re.search(r"undefined symbol: (\w+)", log):
        demangler = toolchain.program("c++filt")
        symbol = (demangler and toolchain.ask(demangler, missing[1])) or missing[1]
        name = re.findall(r"\w+", re.split(r"[(<]", symbol)[0])[-1]
        message = f"{symbol} is declared, but no file of this build defines it with those types."
        return BuildError(message, first_mention(recipe.files, name), log)
    thrown = re.search(
        r"(?:what\(\):|exception of type \S+)\s+(.*?)(?=^Exception raised|\Z)", log, re.S | re.M
    )
    if not thrown:
        return BuildError(f"The code {ending} while it was being loaded.", log=log)
    message = thrown[1].strip().replace(f"{recipe.namespace}::", "")
    # torch names the line of the whole block; the operator's own line is more use.
    block = re.search(r"at \./(\S+):(\d+)", message)
    operator = re.search(rf"{recipe.namespace}::(\w+)|(\w+)\(.*\n *~+ *<--- HERE", thrown[1])
    place = (
        (operator and first_mention(recipe.files, f'"{operator[1] or operator[2]}'))
        or (block and place_in(recipe.files, block[1], int(block[2])))
        or first_mention(recipe.files, "def")
    )
    message = re.sub(r"\n *registered at .*", "", message)
    return BuildError(f"The registration is wrong: {message}", place, log)
