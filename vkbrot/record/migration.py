"""Brings the formulas that version 0.1 stored to spellings that still mean what they meant.

Records hold a formula as it was typed, and 0.1 gave one meaning to some text that has two. Only
such text is rewritten here. It is refused today, so no later record holds it.
"""

import re
from collections.abc import Collection
from typing import Any

_INDEX = r"(?:_?[{(\[]n(?: *\+ *1)?[})\]]|_n(?:\+1(?= *=))?|\u2099(?:\u208a\u2081)?)"
_LEFT_SIDE = re.compile("(?s).*(?:[=>\u2190\u2192\u21a6]|<-)")
# The words of a formula, as version 0.1 split them.
_WORD = re.compile(
    rf"(?i)[0-9.]+(?:e[-+]?[0-9]+)?|(?P<step>z{_INDEX})|(?P<name>[a-z][a-z0-9_]*)|\*\*"
    r"|(?P<star>(?:(?:(?<=[zc])|(?<=_n)|(?<=n[})\]]))\*(?=\s|[-\u2212\u2013](?![0-9.]))"
    r"|\*(?=\s*(?:\+|[-\u2212\u2013]\s)))[-+\u2212\u2013\s]*)"
)
_FACTOR = re.compile(r"(?i)[{(\[] *([ijknt])(?: *[-+\u2212\u2013] *[0-9])? *[})\]]")


def migrated(scene: dict[str, Any]) -> dict[str, Any]:
    parameters = scene.get("parameters")
    values = {"i", "j", *(parameters if isinstance(parameters, dict) else ())}
    typed = (key for key in ("formula", "start") if isinstance(scene.get(key), str))
    return scene | {key: _with_one_meaning(scene[key], values) for key in typed}


def _with_one_meaning(text: str, values: Collection[str]) -> str:
    def rewritten(word: re.Match[str]) -> str:
        after = word.string[word.end() :]
        if word["step"] and _was_misread(word["step"], after, values):
            return "z "
        if word["name"] and word["name"][-1] in "zZ" and (factor := _FACTOR.match(after)):
            return word["name"] + ("*" if factor[1].lower() in values else "")
        # In 0.1 a star was always a product, and any signs after it belonged to the next factor.
        if word["star"]:
            return " * " + re.sub(r"[+\s]", "", word["star"][1:])
        return word[0]

    left_side = _LEFT_SIDE.match(text)
    start = left_side.end() if left_side else 0
    return text[:start] + _WORD.sub(rewritten, text[start:]) if len(text) <= 1000 else text


def _was_misread(step: str, after: str, values: Collection[str]) -> bool:
    """Tells whether 0.1 read this index differently from today's parser.

    It took every index for plain z, and whatever followed one for arithmetic.
    """
    if step.lower() == "z_n":
        return "z_n" not in values and bool(re.match(r"[-+\u2212\u2013][0-9]", after))
    return "+" in step or "\u208a" in step or ("n" in values and step[1] in "([{")
