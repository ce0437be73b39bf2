"""A formula's text to a syntax tree. Nothing here knows what a name means."""

from functools import cache
from typing import cast

from lark import Lark, Token, Tree, UnexpectedInput

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.reading.spelling import (
    BESIDE,
    LITERAL,
    NAME,
    NOT,
    NUMBER,
    ON,
    ON_LEVEL,
    Vocabulary,
    cut_literals,
    excerpt,
)

Syntax = Tree[Token]

_QUOTED = 20  # characters: enough to find the spot
_AS_TYPED = str.maketrans({BESIDE: "", NOT: "not", ON: "on", ON_LEVEL: "=", LITERAL: "…"})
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
?argument: either | either "{ON}" either -> placed | LITERAL -> literal
LITERAL: "{LITERAL}"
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
    marked, literals = (text, []) if "interp" in vocabulary.factors else cut_literals(text)
    plain = vocabulary.respell(marked)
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
    if LITERAL in plain:
        marks = sorted(tree.find_data("literal"), key=lambda mark: cast(Token, mark.children[0]).start_pos or 0)
        if len(marks) != len(literals):
            raise ProblemError(f"Cannot read the formula '{excerpt(text)}' at '{LITERAL}'.", "Remove that sign.")
        for mark, literal in zip(marks, literals, strict=True):
            mark.children = [Token("LITERAL", literal)]
    level, depth = [tree], 0
    while level := [child for node in level for child in node.children if isinstance(child, Tree)]:
        depth += 1
        limits.enforce(depth, limits.NESTING, "The nesting of the formula", "Name its parts as parameters.")
    return tree
