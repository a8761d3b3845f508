"""What to write in place of a word or a sign that formulas lack.

A hint must lead to the fractal that was meant, so a name is never offered for merely looking alike.
"""

import re
from collections.abc import Collection

from vkbrot.errors import quoted
from vkbrot.formula.tree import FUNCTIONS, PREVIOUS

_CONJUGATE = "for the conjugate, write conj(z)"
SIGN_HINTS = {
    "|": "|z| could be the modulus or its square. Write cabs(z) or cabs(z)^2",
    ",": "a comma cannot be used here. Write 0.5, or 0.3+0.1i",
    "=": "the left side must be z, z_n or z_{n+1}, or be left out",
    **dict.fromkeys(["~", "\u0304", "\u0305", "\u00af", "\u2020"], _CONJUGATE),
}
_WORD_HINTS = {
    **dict.fromkeys(["z", "previous", PREVIOUS], "A start is an expression in c"),
    "x": "Write real(z) for the real part of z, or * for a product",
    "y": "Write imag(z) for the imaginary part of z",
    "n": "Write a step as z_n or z_{n-1}. Only if it is a number, set it in `parameters`",
    "sqr": "It has two meanings. Write z^2 or sqrt(z)",
    "norm": "It has two meanings. Write cabs(z) or cabs(z)^2",
    "pixel": "The sampled number is called c",
    "pow": "Write a power as z^3",
    "z0": "Write its value, which `start` sets",
}
_SPELLED_OUT = {"sine": "sin", "cosine": "cos", "tangent": "tan", "conjugate": "conj"}
_EQUIVALENTS = {
    word: expression
    for words, expression in {
        "zx zr z_x z_r zre": "real(z)",
        "zy z_y zim": "imag(z)",
        "cx cr c_x c_r cre": "real(c)",
        "cy c_y c_i cim": "imag(c)",
        "bar zbar overline": "conj(z)",
        "mod modulus": "cabs(z)",
        "arg angle phase": "imag(log(z))",
        "sign sgn signum": "z/cabs(z)",
        "flip": "i*conj(z)",
        "recip": "1/z",
        "cbrt": "z^(1/3)",
        "cis": "exp(i*z)",
        "sinc": "sin(z)/z",
        "log2": "log(z)/log(2)",
        "log10": "log(z)/log(10)",
        "cot cotan ctg": "1/tan(z)",
        "coth cotanh": "1/tanh(z)",
        "sec": "1/cos(z)",
        "sech": "1/cosh(z)",
        "csc cosec": "1/sin(z)",
        "csch cosech": "1/sinh(z)",
        "asin arcsin": "-i*log(i*z + sqrt(1 - z^2))",
        "acos arccos": "-i*log(z + i*sqrt(1 - z^2))",
        "atan arctan": "i/2*(log(1 - i*z) - log(1 + i*z))",
        "asinh arcsinh arsinh": "log(z + sqrt(z^2 + 1))",
        "acosh arccosh arcosh": "log(z + sqrt(z + 1)*sqrt(z - 1))",
        "atanh arctanh artanh": "(log(1 + z) - log(1 - z))/2",
    }.items()
    for word in words.split()
}
_A_FUNCTION = "|".join(sorted(FUNCTIONS, key=len, reverse=True))


def hint_for(word: str, names: Collection[str], *, is_called: bool) -> str:
    """Says what to write in place of an unknown word.

    `names` are the known values, and `is_called` means that a bracket follows the word.
    """
    return f"{quoted(word)} is not known. {_advice(word, names, is_called)}"


def _advice(word: str, names: Collection[str], is_called: bool) -> str:
    if "t" in names and "c" not in names and not is_called:
        return "The only variable of an animation's value is t"
    if word in _WORD_HINTS:
        return _WORD_HINTS[word]
    if word in _EQUIVALENTS:
        or_product = word[0] in names and word[1:] in FUNCTIONS
        return f"Write {_EQUIVALENTS[word]}" + (f", or {word[0]}*{word[1:]}" if or_product else "")
    jumbled = (x for x in (*sorted(names), "previous", *FUNCTIONS) if sorted(x) == sorted(word))
    if meant := _SPELLED_OUT.get(word) or next(jumbled, None):
        return f"Did you mean {meant}?"
    if found := re.fullmatch(r"([zc])([2-9]|[1-9]\d)", word):
        return f"Write {found[1]}^{found[2]} for a power"
    if re.fullmatch(r"z?_?(prev|old|last)\w*", word):
        return "The z of one step before is called previous"
    if re.fullmatch(r"z(n|_?\d|_\w+)?_?", word):
        return "Write z, or a step as z_n or z_{n-1}"
    if found := re.fullmatch(f"({_A_FUNCTION})([zc])", word):
        return f"Write {found[1]}({found[2]})"
    if (found := re.fullmatch(f"(.)({_A_FUNCTION})", word)) and found[1] in names:
        return f"Write {found[1]}*{found[2]} for a product"
    if set(word) <= {*"xyi", *names}:
        return "Write real(z) for x, and imag(z) for y"
    if is_called and len(word) > 2:
        return f"The functions are {', '.join(FUNCTIONS)}"
    name = word[0] if re.fullmatch(r"[a-z][zc]", word) else word  # As in az, for a*z.
    return f"Give it a value, as in parameters: {{{name}: 0.5}}"
