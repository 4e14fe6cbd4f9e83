"""C++ source as a list of tokens that can be edited and printed back with its lines intact."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

END_OF_MACRO = "\n"

_COMMENT = r"//(?:\\\r?\n|[^\n])*|/\*(?s:.*?)\*/"
_STRING = r'"(?:\\(?s:.)|[^"\\\n])*"'
_SPACE = re.compile(rf"(?:\s|\\\r?\n|{_COMMENT})*")
_SPACE_IN_MACRO = re.compile(rf"(?:[^\S\n]|\\\r?\n|{_COMMENT})*")
_MACRO_HEAD = re.compile(r"#\s*define\s+(\w+)(?:\([^)]*\))?")
_DIRECTIVE = re.compile(rf"#(?:\\\r?\n|{_COMMENT}|{_STRING}|[^\n])*")
_TOKEN = re.compile(
    rf"""(?:u8|[uUL])?R"(\w*)\((?s:.*?)\)\1" | {_STRING} | '(?:\\.|[^'\\\n])+'
    | \d(?:'?[\w.])* | \w+(?:[ \t]*\#\#[ \t]*\w+)*
    | :: | -> | && | \|\| | <<= | >>= | [-+*/%&|^<>=!]= | (?s:.)""",
    re.VERBOSE,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_OPENERS = {closer: opener for opener, closer in _CLOSERS.items()}


class Unsupported(Exception):
    """The source cannot be translated for the simulator."""

    def __init__(self, message: str, name: str, line: int) -> None:
        super().__init__(message, name, line)
        self.message, self.name, self.line = message, name, line

    def __str__(self) -> str:
        return f"{self.name}:{self.line}: {self.message}"


@dataclass
class Token:
    """A directive is one token, but a #define is its head, its body's tokens and END_OF_MACRO."""

    space: str
    original: str
    line: int
    text: str


class Tokens:
    """Indexing reads the original text ("" past either end), so that edits never hide anything."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self._tokens: list[Token] = []
        position, line, in_macro = 0, 1, False
        text += "\n"
        while position < len(text):
            space = _match(_SPACE_IN_MACRO if in_macro else _SPACE, text, position)
            position += len(space)
            if head := "" if in_macro else _match(_MACRO_HEAD, text, position):
                token, in_macro = head, True
            else:
                token = "" if in_macro else _match(_DIRECTIVE, text, position)
                token = token or _match(_TOKEN, text, position)
                in_macro = in_macro and token != END_OF_MACRO
            line += space.count("\n")
            self._tokens.append(Token(space, token, line, token))
            line += token.count("\n")
            position += len(token)

    def __getitem__(self, at: int) -> str:
        return self._tokens[at].original if 0 <= at < len(self._tokens) else ""

    def __iter__(self) -> Iterator[str]:
        return (token.original for token in self._tokens)

    def __setitem__(self, at: int, text: str) -> None:
        self._tokens[at].text = text

    def __str__(self) -> str:
        return "".join(token.space + token.text for token in self._tokens).removesuffix("\n")

    def edited(self, at: int) -> str:
        return self._tokens[at].text

    def append(self, at: int, text: str) -> None:
        self._tokens[at].text += text

    def prepend(self, at: int, text: str) -> None:
        self._tokens[at].text = text + self._tokens[at].text

    def cut(self, start: int, stop: int) -> str:
        """Remove these tokens and return their text. Line breaks between them stay."""
        text = self.joined(start, stop)
        for at in range(start, stop):
            self[at] = ""
        return text

    def joined(self, start: int, stop: int) -> str:
        """The edited text of these tokens, on one line."""
        tokens = self._tokens[start:stop]
        return "".join(" " * bool(token.space) + token.text for token in tokens).strip()

    def line(self, at: int) -> int:
        return self._tokens[at].line

    def are(self, at: int, *texts: str) -> bool:
        return all(self[at + offset] == text for offset, text in enumerate(texts))

    def is_name(self, at: int) -> bool:
        return self[at][:1].isidentifier()

    def macro_defined(self, at: int) -> str | None:
        head = _MACRO_HEAD.match(self[at])
        return head[1] if head else None

    def partner(self, at: int) -> int:
        """The bracket that matches this one, in either direction.

        Only one branch of each #if counts, since every branch may open the same block.
        """
        bracket = self[at]
        step, other = (1, _CLOSERS[bracket]) if bracket in _CLOSERS else (-1, _OPENERS[bracket])
        depth, position = 0, at
        while token := self[position]:
            depth += (token == bracket) - (token == other)
            if depth == 0:
                return position
            if bracket in "<>" and token == ("(" if step > 0 else ")"):
                position = self.partner(position)
            elif step > 0 and re.match(r"#\s*el", token):
                position = self._end_of_conditional(position)
            position += step
        raise Unsupported(f"this '{bracket}' has no matching '{other}'", self.name, self.line(at))

    def outermost(self, start: int, stops: Container[str], brackets: str = "([{") -> list[int]:
        """The positions up to and including the first stop, leaving out what brackets enclose."""
        positions = [start]
        while (token := self[start]) and token not in stops:
            start = (self.partner(start) if token in brackets else start) + 1
            positions.append(start)
        return positions

    def statement_start(self, at: int) -> int:
        while self[at - 1] not in ("", ";", "{", "}", END_OF_MACRO) and self[at - 1][0] != "#":
            at -= 1
        return at

    def _end_of_conditional(self, at: int) -> int:
        depth = 1
        while depth and self[at]:
            at += 1
            depth += bool(re.match(r"#\s*if", self[at])) - bool(re.match(r"#\s*endif", self[at]))
        return at


def _match(pattern: re.Pattern[str], text: str, position: int) -> str:
    found = pattern.match(text, position)
    return found[0] if found else ""
