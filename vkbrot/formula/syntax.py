"""Reads a formula as people type it. It is data, and is never run as Python."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from vkbrot.errors import quoted
from vkbrot.formula import tree
from vkbrot.formula.hints import SIGN_HINTS, hint_for
from vkbrot.formula.indices import INDEX, Numbering
from vkbrot.formula.tree import FOLDS, FUNCTIONS, Node

MAX_CHARACTERS, MAX_DEPTH, MAX_PARTS = 500, 20, 150
MAX_COSTLY_PARTS = 12  # Each is some hundred operations of a kernel.

CONSTANTS = {"i": (0.0, 1.0), "j": (0.0, 1.0), "pi": (math.pi, 0.0), "e": (math.e, 0.0)}
SYNONYMS = {"re": "real", "im": "imag", "ln": "log"}

_COSTLY = {"^", "reciprocal", *FUNCTIONS} - {*FOLDS} | {"cabs"}
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_SUPERSCRIPTS = "\u2070\u00b9\u00b2\u00b3\u2074\u2075\u2076\u2077\u2078\u2079\u207b"
_SIGNS = {
    **dict.fromkeys(["\u2212", "\u2013"], "-"),
    **dict.fromkeys(["\u00d7", "\u00b7", "\u22c5"], "*"),
    **{"**": "^", "\u00f7": "/"},
}
_NAME = re.compile("[a-z][a-z0-9_]*")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)"
    rf"|(?P<step>(?P<factors>[a-z]*?)z(?P<index>{INDEX}))"
    rf"|(?P<name>{_NAME.pattern}|\u03c0)"
    rf"|(?P<superscript>[{_SUPERSCRIPTS}]+)"
    r"|(?P<sign>\*\*|\S)"
)
# A star may mark a conjugate, as in z* + c, unless it plainly stands between two factors.
_STAR = re.compile(
    r"(?:(?<=[zc])|(?<=_n)|(?<=n[})\]]))\*(?:\s|[-\u2212\u2013](?![0-9.]))"
    r"|\*\s*(?:\+|[-\u2212\u2013]\s)"
)
_TWO_STARS = "this star has two meanings. Write conj(z) for a conjugate, or z * -c for a product"


class FormulaError(ValueError):
    """An error that shows the formula, with a mark under the column."""

    def __init__(self, text: str, index: int, message: str) -> None:
        first = max(0, index - 50)
        shown = "".join(x if x.isprintable() else " " for x in text[first : index + 30])
        message = message if message.endswith(("?", ".")) else message + "."
        super().__init__(
            f"column {index + 1}: {message}\n    {shown}\n    {'^':>{index - first + 1}}"
        )


class _Token(NamedTuple):
    kind: str  # "number", "name", "function", "end", or else the sign itself.
    text: str
    place: int  # In the text.


@lru_cache(256)
def parse(text: str, names: frozenset[str]) -> Node:
    """Parses a formula within the limits. `names` are the variables and parameters it may use."""
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"the formula is over {MAX_CHARACTERS} characters long, the limit.")
    parsed = _Parser(text, names).formula()
    if len(parts := list(parsed.walk())) > MAX_PARTS:
        raise ValueError(f"the formula has over {MAX_PARTS} numbers, names and signs, the limit.")
    if sum(part.kind in _COSTLY for part in parts) > MAX_COSTLY_PARTS:
        raise ValueError(
            f"the formula has over {MAX_COSTLY_PARTS} functions, divisions and fractional powers, "
            "the limit."
        )
    return parsed


def _tokens(text: str, names: Collection[str]) -> Iterator[_Token]:
    lower = "".join(x.lower() if x.isascii() else x for x in text).rstrip("; \n")
    numbering = Numbering(lower, {*names, *CONSTANTS})
    position = numbering.right_side
    while found := _next_word(lower, position, names):
        word, index, position = found[0], found.start(), found.end()
        if found.lastgroup == "number":
            yield _Token("number", word, index)
        elif found.lastgroup == "superscript":
            digits = word.translate(str.maketrans(_SUPERSCRIPTS, "0123456789-"))
            if not re.fullmatch(r"-?\d+", digits):
                raise FormulaError(text, index, "this is no exponent")
            yield from (_Token("^", word, index), _Token("number", digits, index))
        elif found.lastgroup == "step":
            yield from _names_in(found["factors"], index, text, names)
            try:
                word = numbering.name_for(found["index"])
            except ValueError as error:
                raise FormulaError(text, found.end("factors"), str(error)) from None
            yield from _names_in(word, found.end("factors"), text, names)
        elif word == "z" and numbering.counts_back:
            raise FormulaError(text, index, "this z could be any step. Give it its index")
        elif found.lastgroup in ("name", None):
            yield from _names_in("pi" if word == "\u03c0" else word, index, text, names)
        elif word == "*" and _STAR.match(lower, index):
            raise FormulaError(text, index, _TWO_STARS)
        else:
            yield _Token(_SIGNS.get(word, word), word, index)
    yield _Token("end", "", len(lower))


def _next_word(text: str, position: int, names: Collection[str]) -> re.Match[str] | None:
    """Finds the next token. A parameter such as z_k is a name, and not z with an index."""
    if (found := _TOKEN.search(text, position)) and found["step"]:
        name = _NAME.match(text, found.start())
        return name if name and "_" in name[0] and name[0] in names else found
    return found


def _names_in(word: str, index: int, text: str, names: Collection[str]) -> list[_Token]:
    """Splits a word into tokens. Letters side by side are a product, as in cz."""
    if word not in names and SYNONYMS.get(word, word) in FUNCTIONS:
        return [_Token("function", SYNONYMS.get(word, word), index)]
    if word in names or word in CONSTANTS:
        return [_Token("name", word, index)]
    if all(letter in names or letter == "i" for letter in word):
        return [_Token("name", letter, index + n) for n, letter in enumerate(word)]
    if word == "previous" and tree.PREVIOUS in names:
        return [_Token("name", tree.PREVIOUS, index)]
    is_called = text[index + len(word) :].lstrip()[:1] in _BRACKETS
    raise FormulaError(text, index, hint_for(word, names, is_called=is_called))


class _Parser:
    """Parses by recursive descent. A power binds tightest, then a sign, a product and a sum."""

    def __init__(self, text: str, names: Collection[str]) -> None:
        self._text, self._names = text, names
        self._tokens, self._position, self._depth = list(_tokens(text, names)), 0, 0

    def formula(self) -> Node:
        parsed = self._sum()
        if self._next.kind != "end":
            raise self._unexpected("a sign such as + or *")
        return parsed

    def _sum(self) -> Node:
        total = self._product()
        while sign := self._take("+", "-"):
            term = self._product()
            total = self._built(
                sign, tree.added, total, tree.negated(term) if sign.kind == "-" else term
            )
        return total

    def _product(self) -> Node:
        product, has_just_divided = self._signed(), False
        while True:
            if sign := self._take("*", "/"):
                build = tree.divided if sign.kind == "/" else tree.multiplied
                product = self._built(sign, build, product, self._signed())
                has_just_divided = sign.kind == "/"
            elif self._next.kind in ("name", "function", *_BRACKETS):
                if has_just_divided:
                    message = "as in 1/2z, this has two meanings. Write 1/(2z) or (1/2)z"
                    raise self._error(self._next, message)
                product = self._built(self._next, tree.multiplied, product, self._power())
            else:
                return product

    def _signed(self) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._error(self._next, f"this is nested over {MAX_DEPTH} deep, the limit")
        sign = self._take("+", "-")
        value = self._signed() if sign else self._power()
        self._depth -= 1
        return tree.negated(value) if sign and sign.kind == "-" else value

    def _power(self) -> Node:
        base = self._operand()
        if not (sign := self._take("^")):
            return base
        exponent, last = self._signed(), self._tokens[self._position - 1]
        is_tight = self._next.kind == "name" and self._next.place == last.place + len(last.text)
        is_of_e = base == tree.number(math.e)
        if is_tight and sign.text in ("^", "**") and (is_of_e or self._next.text in ("i", "j")):
            message = "as in e^2z, this has two meanings. Write e^(2z) or e^2*z"
            raise self._error(self._next, message)
        return (
            tree.call("exp", exponent)
            if is_of_e
            else self._built(sign, tree.raised, base, exponent)
        )

    def _operand(self) -> Node:
        if token := self._take("number"):
            return self._built(token, tree.number, float(token.text))
        if token := self._take("name"):
            is_given = token.text in self._names
            return tree.name(token.text) if is_given else tree.number(*CONSTANTS[token.text])
        if token := self._take("function"):
            if self._next.kind not in _BRACKETS:
                raise self._error(self._next, f"a bracket is needed here, as in {token.text}(z)")
            return tree.call(token.text, self._operand())
        if not (opening := self._take(*_BRACKETS)):
            raise self._unexpected("a number, a name or a bracket")
        inside = self._sum()
        if self._next.kind == "end":
            raise self._error(opening, "this bracket is never closed")
        if not self._take(_BRACKETS[opening.kind]):
            raise self._unexpected(_BRACKETS[opening.kind])
        return inside

    @property
    def _next(self) -> _Token:
        return self._tokens[self._position]

    def _take(self, *kinds: str) -> _Token | None:
        if self._next.kind not in kinds:
            return None
        self._position += 1
        return self._tokens[self._position - 1]

    def _built(self, token: _Token, build: Callable[..., Node], *parts: object) -> Node:
        try:
            return build(*parts)
        except ValueError as error:
            raise self._error(token, str(error)) from None

    def _unexpected(self, wanted: str) -> FormulaError:
        found = "the end" if self._next.kind == "end" else quoted(self._next.text)
        hint = SIGN_HINTS.get(self._next.text, f"expected {wanted}, not {found}")
        is_by_a_star = "*" in (self._next.text, self._tokens[self._position - 1].text)
        return self._error(self._next, f"{hint}. A conjugate is conj(z)" if is_by_a_star else hint)

    def _error(self, token: _Token, message: str) -> FormulaError:
        return FormulaError(self._text, token.place, message)
