import re


def read_symbol(symbol):
    return "::".join(re.split(r"\d+", symbol.split("E")[0])[1:])
