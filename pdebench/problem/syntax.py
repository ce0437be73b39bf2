"""A formula's text to a syntax tree. Nothing here knows what a name means."""

import re
from collections.abc import Callable
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from pdebench.errors import ProblemError

Syntax = Tree[Token]

NAME = r"[^\W\d]\w*"
_BESIDE = "\u2062"  # invisible times: keeps x(1 - x) from reading as a call

_GRAMMAR = rf"""
?start: either | either "=" either -> equality
?either: both (("or" | "|") both)*
?both: relation (("and" | "&") relation)*
?relation: sum (RELATION sum)*
?sum: product ((PLUS | MINUS) product)*
?product: signed ((TIMES | OVER) signed)*
?signed: beside | MINUS signed -> negative | PLUS signed -> positive
?beside: power ("{_BESIDE}"? power)*
?power: atom | atom "^" exponent
?exponent: power | MINUS exponent -> negative | PLUS exponent -> positive
?atom: NUMBER -> number
     | NAME -> name
     | HEAD either ("," either)* ")" -> call
     | "(" either ")" -> group
     | "Δ" atom -> laplace
RELATION: "<=" | ">=" | "<" | ">"
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
HEAD.2: /(?!Δ|(and|or)\b){NAME}'*\s*\(/
NAME: /(?!Δ){NAME}'*/
%ignore /\s+/
"""

_SYMBOLS = str.maketrans(
    {"π": " pi ", "−": "-", "–": "-", "·": "*", "⋅": "*", "×": "*", "′": "'", "’": "'", "″": "''"}
    | {"≤": "<=", "≥": ">=", "[": "(", "]": ")", "∆": " Δ ", "Δ": " Δ "}
)
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def normalise(text: str) -> str:
    """Typeset symbols in their plain spelling."""
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda m: f"^({m[0].translate(_SUPERSCRIPTS)})", text.replace("∇²", "Δ"))
    return text.translate(_SYMBOLS).replace("**", "^")


def parse(text: str, is_factor: Callable[[str], bool]) -> Syntax:
    """`is_factor` tells the names that multiply a following bracket from those that take arguments."""
    plain = re.sub(
        rf"\b({NAME})(?=\s*\()", lambda m: m[0] + _BESIDE * is_factor(m[0]), _spaced(normalise(text))
    )
    try:
        return _parser().parse(plain)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        rest = plain[error.pos_in_stream or 0 :].replace(_BESIDE, "")
        place = "it ends too early" if ended else f"it breaks off at '{rest[:20]}'"
        raise ProblemError(
            f"Cannot read the formula '{text[:80]}': {place}.", "Check its brackets and operators."
        ) from None


def _spaced(text: str) -> str:
    """Part a number from the name that follows it, as in 2x."""
    return re.sub(r"(?<![\w.])(?>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?=[^\W\d])", r"\g<0> ", text)
