"""A formula's text to a syntax tree. Nothing here knows what a name means."""

from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.reading.spelling import BESIDE, NAME, NOT, NUMBER, ON, ON_LEVEL, Vocabulary, excerpt

Syntax = Tree[Token]

_QUOTED = 20  # characters: enough to find the spot
_AS_TYPED = str.maketrans({BESIDE: "", NOT: "not", ON: "on", ON_LEVEL: "="})
_GRAMMAR = rf"""
?start: either | either "=" either -> equality | "{ON}" either -> part
?either: both (("or" | "|") both)*
?both: negated (("and" | "&") negated)*
?negated: relation | "{NOT}" negated -> negation
?relation: sum (RELATION sum)*
?sum: product ((PLUS | MINUS) product)*
?product: signed ((TIMES | OVER) signed)*
?signed: beside | MINUS signed -> negative | PLUS signed -> positive
?beside: power ("{BESIDE}"? power)*
?power: atom | atom "^" exponent
?exponent: power | MINUS exponent -> negative | PLUS exponent -> positive
?atom: NUMBER -> number
     | NAME -> name
     | HEAD argument ("," argument)* ")" -> call
     | "(" either ("," either)+ ")" -> vertex
     | "(" either ")" -> group
     | "Δ" atom -> laplace
?argument: either | either "{ON}" either -> placed
RELATION: "<=" | ">=" | "<" | ">" | "{ON_LEVEL}"
PLUS: "+"
MINUS: "-"
TIMES: "*"
OVER: "/"
NUMBER: /{NUMBER}/
HEAD.2: /(?!Δ|(and|or)\b){NAME}'*\s*\(/
NAME: /(?!Δ){NAME}'*/
%ignore /\s+/
"""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def parse(text: str, vocabulary: Vocabulary) -> Syntax:
    plain = vocabulary.respell(text)
    try:
        tree = _parser().parse(plain)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        rest = plain[error.pos_in_stream or 0 :].translate(_AS_TYPED)
        fault = "it ends too early" if ended else f"it breaks off at '{rest[:_QUOTED].strip()}'"
        raise ProblemError(
            f"Cannot read the formula '{excerpt(text.translate(_AS_TYPED))}': {fault}.",
            "Check its brackets and operators.",
        ) from None
    level, depth = [tree], 0
    while level := [child for node in level for child in node.children if isinstance(child, Tree)]:
        depth += 1
        limits.enforce(depth, limits.NESTING, "The nesting of the formula", "Name its parts as parameters.")
    return tree
