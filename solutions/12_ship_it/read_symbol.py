# Only the lengths say where a name ends: in 3c106detail, the 10 belongs to c10 and the 6 does not.
# So read a length, take that many characters, and repeat until no length follows.
import re


def read_symbol(symbol):
    rest, names = symbol.removeprefix("_ZN").removeprefix("K"), []
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        names.append(rest[length.end() : end])
        rest = rest[end:]
    return "::".join(names)
