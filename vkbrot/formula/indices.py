"""A formula's left side, and the indices by which it numbers its steps, as in z_{n+1} = z_n^2."""

import re
from collections.abc import Collection
from typing import NamedTuple

from vkbrot.formula.tree import PREVIOUS

_LETTER = "[ijknt]"
_MINUS = "-\u2212\u2013"
_SUBSCRIPTS = "\u2099\u2096\u208a\u208b\u2081\u2082\u2083"
_AS_PLAIN = str.maketrans(_SUBSCRIPTS + _MINUS, "nk+-123---")
_SHIFT = rf"[{_MINUS}+] *[0-9]"

# With no brackets, a shift is taken in only where it may be part of the index. See `name_for`.
INDEX = (
    rf"(?:_?[{{(\[] *{_LETTER}(?: *{_SHIFT})? *[}})\]]"
    rf"|_{_LETTER}(?!ew|ext|m)(?:(?:\+1|[{_MINUS}][1-9])(?![0-9.]|e[-+]?[0-9]))?"
    r"|[\u2099\u2096](?:[\u208a\u208b][\u2081-\u2083])?)"
)
_LEFT_SIDE = re.compile(
    rf"\s*(?:z(?P<index>{INDEX})?|z_?0|f\([zc, ]+\))\s*(?::?=|-+>|\u2192|\u21a6|<-|\u2190)"
)


class Index(NamedTuple):
    letter: str
    shift: int

    @classmethod
    def of(cls, typed: str) -> "Index":
        plain = re.sub(r"[^-+a-z0-9]", "", typed.translate(_AS_PLAIN))
        return cls(plain[0], int(plain[1:] or 0))

    def __str__(self) -> str:
        return f"{self.letter}{self.shift:+}" if self.shift else self.letter


class Numbering:
    """Tells which step each index in one formula stands for."""

    def __init__(self, text: str, values: Collection[str]) -> None:
        """`values` are the names that stand for numbers."""
        found = _LEFT_SIDE.match(text)
        self.right_side = found.end() if found else 0  # Where it starts in the text.
        self._left = Index.of(found["index"]) if found and found["index"] else None
        self._values = values
        if self._left and self._left.shift not in (0, 1):
            raise ValueError("the left side must be z, z_n or z_{n+1}, or be left out.")
        # In z_n = z_n^2 + c, the index tells nothing. In z_n = z_{n-1}^2 + c, it does.
        shifts = (Index.of(x).shift for x in re.findall(f"z({INDEX})", text[self.right_side :]))
        self.counts_back = bool(self._left and not self._left.shift and min(shifts, default=0) < 0)

    def name_for(self, typed: str) -> str:
        """Returns the variable that z means with this index. Raises ValueError if it is unclear."""
        index = Index.of(typed)
        if typed[0] in "([{" and index.letter in self._values:
            raise ValueError(
                f"z{typed} has two meanings, since {index.letter} is a number. "
                f"Write {f'z_{{{index}}}' if index.shift else 'z'} for a step, "
                f"or z*({index}) for a product"
            )
        if index.shift and typed[0] == "_" and typed[-1].isdigit():
            number = f"{'+' if index.shift > 0 else '-'} {abs(index.shift)}"
            raise ValueError(
                f"z{typed} has two meanings. Write z_{{{index}}} for another step, "
                f"or z_{index.letter} {number} for a sum"
            )
        if index.letter != (self._left.letter if self._left else "n"):
            raise ValueError(
                f"the left side does not count steps by {index.letter}. Write z for the step, or "
                "imag(z) for its imaginary part"
            )
        return self._name_at(index)

    def _name_at(self, index: Index) -> str:
        present = Index(index.letter, -1 if self.counts_back else 0)
        if index == present:
            return "z"
        if index.shift > present.shift:
            raise ValueError(
                f"step {index} is the one being worked out. Write z_{{{present}}} or z for the "
                "step that it comes from"
            )
        if index.shift < present.shift - 1:
            raise ValueError("a formula can use only the last two steps")
        if not self._left:
            raise ValueError(
                f"with no z_{{n+1}} or z_n on the left side, z_{{{index}}} has two meanings. "
                "Write z for the last step, or previous for the one before it"
            )
        return PREVIOUS
