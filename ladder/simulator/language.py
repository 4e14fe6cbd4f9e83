"""Rewrites the parts of CUDA that are not C++. include/ladder/language.h is the other half."""

import re

from ladder.simulator.refusals import refusal
from ladder.simulator.tokens import END_OF_MACRO, Tokens, Unsupported

NVCC_MACROS = {
    "__CUDACC__": 1,
    "__NVCC__": 1,
    "__CUDA_ARCH__": 800,
    "__CUDACC_VER_MAJOR__": 12,
    "__CUDACC_VER_MINOR__": 8,
}
_NVCC_MACRO = re.compile(rf"\b(?:{'|'.join(NVCC_MACROS)})\b")
# Without `restrict`, the host compiler cannot keep a value in a register across a barrier.
_RESPELLED = {"__noinline__": "__attribute__((noinline))", "__restrict__": "", "__restrict": ""}
_ATTRIBUTES = ("__align__", "__builtin_align__", "alignas", "__attribute__")
_LAUNCH_BOUNDS = ("__launch_bounds__", "C10_LAUNCH_BOUNDS_1", "C10_LAUNCH_BOUNDS_2")
_INLINE = ("inline", "__inline__", "__inline")
_BEFORE_EXPRESSION = ("else", "return", "do")
_ENDS = (";", END_OF_MACRO)


def rewrite(tokens: Tokens) -> None:
    _respell(tokens)
    _rewrite_volatile(tokens)
    _rewrite_kernels(tokens)
    for at, token in enumerate(tokens):
        if token == "__shared__":
            _rewrite_shared(tokens, at)
        elif token in ("__device__", "__constant__", "__managed__"):
            _declare_variables(tokens, at)
    _rewrite_launches(tokens)


def _respell(tokens: Tokens) -> None:
    for at, token in enumerate(tokens):
        if re.match(r"#\s*pragma\s+(unroll|nv_)", token):
            tokens[at] = "\n" * token.count("\n")
        elif token in _RESPELLED and tokens[at - 1] != "(":
            tokens[at] = _RESPELLED[token]
        elif token == "__forceinline__" and any(
            tokens[near] in _INLINE
            for near in range(max(tokens.statement_start(at), at - 3), at + 4)
        ):
            tokens[at] = ""
        elif token in NVCC_MACROS or token.startswith("#"):
            tokens[at] = _NVCC_MACRO.sub(r"LADDER\g<0>", tokens.edited(at))


def _rewrite_kernels(tokens: Tokens) -> None:
    markers, closings = {"__global__"}, set()
    for at, token in enumerate(tokens):
        if token not in markers:
            continue
        start = tokens.statement_start(at)
        *header, opening = tokens.outermost(start, ("{", *_ENDS))
        if tokens[opening] == END_OF_MACRO and (macro := tokens.macro_defined(start - 1)):
            markers.add(macro)
        elif tokens[opening] == "{" and tokens.edited(opening) == "{":
            bounds = ""
            conditional = any(tokens[position][0] == "#" for position in header)
            for position in header:
                if tokens[position] in _LAUNCH_BOUNDS and not conditional:
                    bounds = ", " + tokens.joined(position + 2, tokens.partner(position + 1))
            tokens.append(opening, f" ::ladder::sim::Kernel(__func__{bounds}) = [=]() mutable {{")
            closings.add(tokens.partner(opening))
    for closing in closings:
        tokens.append(closing, "; }")


def _declared_names(tokens: Tokens, at: int) -> tuple[list[int], int]:
    """The names in the declaration that continues from here, and where it ends."""
    names: list[int] = []
    name, initialising = None, False
    while tokens[at] and tokens[at] not in _ENDS:
        token = tokens[at]
        if token in _ATTRIBUTES:
            at = tokens.partner(at + 1)
        elif token in ("(", "[", "{") or (token == "<" and not initialising):
            at = tokens.partner(at)
        elif token == "," and name is not None:
            names.append(name)
            name, initialising = None, False
        elif token == "=":
            initialising = True
        elif tokens.is_name(at) and not initialising:
            name = at
        at += 1
    return names + ([] if name is None else [name]), at


def _rewrite_shared(tokens: Tokens, at: int) -> None:
    start = tokens.statement_start(at)
    names, end = _declared_names(tokens, at + 1)
    if not names:
        tokens[at] = refusal("__shared__ inside a macro that does not hold the whole declaration")
        return
    macro = "LADDER_SHARED"
    for position in range(start, end):
        if tokens[position] in _ATTRIBUTES:  # every shared array is amply aligned
            tokens.cut(position, tokens.partner(position + 1) + 1)
        elif tokens[position] in ("static", "extern"):
            macro = "LADDER_DYNAMIC_SHARED" if tokens[position] == "extern" else macro
            tokens[position] = ""
    tokens[at] = "typedef"
    for name in names:
        tokens[name] = f"LADDER_TYPE({tokens[name]})"
        tokens.append(end - 1, f"; {macro}({tokens[name]})")


def _declare_variables(tokens: Tokens, at: int) -> None:
    """Tells the simulator where __device__ and __constant__ variables are."""
    start = tokens.statement_start(at)
    head = tokens.outermost(start, ("{", "=", *_ENDS), brackets="([")
    words = [tokens[position] for position in head]
    is_function = any(tokens[p] == "(" and tokens[p - 1] not in _ATTRIBUTES for p in head)
    if is_function or at not in head or {"operator", "__shared__", "template"} & {*words}:
        return
    if "extern" in words or (
        tokens[at] == "__device__" and {"__constant__", "__managed__"} & {*words}
    ):
        return
    names, end = _declared_names(tokens, at + 1)
    if tokens[end] != ";":
        return
    if not {"static", *_INLINE} & {*words}:
        tokens[at] = "static"  # each .cu file is a device program of its own
    space = "constant" if tokens[at] == "__constant__" else "global"
    for name in names:
        tokens.append(end, f" LADDER_VARIABLE({space}, {tokens[name]});")


def _rewrite_volatile(tokens: Tokens) -> None:
    """Lanes store to volatile arrays in step, and a loop that polls one lets other threads run."""
    if "volatile" not in tokens:
        return
    scope_ends: dict[str, int] = {}
    for at, token in enumerate(tokens):
        if token == "volatile" and tokens[at + 1] != "(":
            after_name = tokens.outermost(at, ("=", "[", "(", ",", ")", "{", *_ENDS))[-1]
            if tokens.is_name(after_name - 1):
                scope_ends[tokens[after_name - 1]] = _scope_end(tokens, after_name)
        elif scope_ends.get(token, -1) > at and tokens[at + 1] == "[":
            after = at + 1
            while tokens[after] == "[":
                after = tokens.partner(after) + 1
            assigns = re.fullmatch(r"([-+*/%&|^]|<<|>>)?=", tokens[after])
            if assigns and tokens[after + 1] != "{" and tokens[at - 1] not in (".", "->"):
                tokens.append(after, f" ::ladder::sim::Lockstep{{{tokens.line(at)}}} =")
        elif token == "while" and tokens[at + 1] == "(":
            condition = [tokens[position] for position in range(at, tokens.partner(at + 1))]
            if any(word == "volatile" or scope_ends.get(word, -1) > at for word in condition):
                tokens.append(at + 1, "::ladder::sim::spin(), ")


def _scope_end(tokens: Tokens, at: int) -> int:
    end = tokens.outermost(at, (")", "}"))[-1]
    if tokens[end] == ")":  # a parameter, which lasts as long as its function's body
        end = tokens.outermost(end + 1, ("{", ";"))[-1]
    return tokens.partner(end) if tokens[end] == "{" else end


def _rewrite_launches(tokens: Tokens) -> None:
    configuration_macros = set()
    for at, token in enumerate(tokens):
        if tokens.are(at, "<", "<", "<") and tokens[at - 1] != "operator":
            last = _end_of_configuration(tokens, at)
            tokens.cut(at, at + 3)
            tokens.cut(last - 2, last + 1)
            tokens[at] = " ::ladder::sim::Launch({__FILE__, __LINE__}, "
            tokens[last] = ") ? void() : "
            if macro := tokens.macro_defined(at - 1):
                configuration_macros.add(macro)
                continue
        elif token in configuration_macros:
            last = tokens.partner(at + 1) if tokens[at + 1] == "(" else at
            last = last if tokens[last + 1] == "(" else at
        else:
            continue
        tokens.append(last, tokens.cut(_start_of_callee(tokens, at - 1), at))


def _end_of_configuration(tokens: Tokens, at: int) -> int:
    for position in tokens.outermost(at, _ENDS):
        if tokens.are(position - 2, ">", ">", ">") and tokens[position + 1] not in (">", "::"):
            return position
    raise Unsupported("this '<<<' has no matching '>>>'", tokens.name, tokens.line(at))


def _start_of_callee(tokens: Tokens, at: int) -> int:
    """Walks back over the likes of ns::kernel<T, 4>, table[i] and (*pointer)."""
    while tokens[at] in (">", ")", "]"):
        at = tokens.partner(at)
        if tokens[at] == "(" and (
            not tokens.is_name(at - 1) or tokens[at - 1] in _BEFORE_EXPRESSION
        ):
            return at
        at -= 1
    at -= tokens[at - 1] == "template"
    if tokens[at - 1] not in ("::", ".", "->"):
        return at
    qualified = tokens[at - 2] in (">", "]") or tokens.is_name(at - 2)
    if qualified and tokens[at - 2] not in _BEFORE_EXPRESSION:
        return _start_of_callee(tokens, at - 2)
    return at - 1
