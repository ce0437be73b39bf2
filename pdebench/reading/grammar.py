"""The grammar of a plainly spelled formula, read by precedence climbing. From the loosest rule to the tightest:

formula:  either | either "=" either (equality) | "on" either (part)
either:   both "or" both ...
both:     negation "and" negation ...
negation: relation | "not" negation
relation: sum "<" sum ...
sum:      product "+" product ...
product:  signed "*" signed ...
signed:   beside | "-" signed (negative) | "+" signed (positive)
beside:   power power ...
power:    atom | atom "^" exponent, which is a power with any signs before it
atom:     number | name | name "(" argument, ... ")" (call) | "(" either ")" (group) | "(" either, ... ")" (vertex)
          | "Δ" atom (laplace)
argument: either | either "on" either (placed) | literal
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from pdebench.reading.spelling import BESIDE, LITERAL, NAME, NOT, NUMBER, ON, ON_LEVEL

_END = ""
_TOKEN = re.compile(
    rf"(?P<call>(?!Δ|(?:and|or)\b){NAME}'*\s*\()|(?:and|or)(?![\w'])|(?P<name>(?!Δ){NAME}'*)|(?P<number>{NUMBER})"
    r"|[<>]=|\S"
)
_RULES = "either", "both", "negation", "relation", "sum", "product", "signed", "beside", "power"
_EITHER, _BOTH, _NEGATION, _RELATION, _SUM, _PRODUCT, _SIGNED, _BESIDE, _POWER = range(len(_RULES))
_CONTINUES = {  # the rule that goes on when this token follows an operand
    **dict.fromkeys(["or", "|"], _EITHER),
    **dict.fromkeys(["and", "&"], _BOTH),
    **dict.fromkeys(["<", "<=", ">", ">=", ON_LEVEL], _RELATION),
    **dict.fromkeys(["+", "-"], _SUM),
    **dict.fromkeys(["*", "/"], _PRODUCT),
    **dict.fromkeys([BESIDE, "number", "name", "call", "(", "Δ"], _BESIDE),
}
_SIGNS = {"-": "negative", "+": "positive"}


class Syntax(NamedTuple):
    """A rule that applied. The children are its operands, and as text its name or number, or the signs between."""

    kind: str
    children: list[Any]

    def subtrees(self) -> Iterator[Syntax]:
        """Itself and all below it, from left to right."""
        yield self
        for child in self.children:
            if isinstance(child, Syntax):
                yield from child.subtrees()


class BrokenOff(Exception):
    """No rule fits from this position in the text on."""

    def __init__(self, position: int) -> None:
        self.position = position


class Parser:
    """Of one text."""

    def __init__(self, text: str) -> None:
        tokens = [(token.lastgroup or token[0], token[0], token.start()) for token in _TOKEN.finditer(text)]
        self._tokens = iter([*tokens, (_END, "", len(text))])
        self._kind, self._text, self._position = next(self._tokens)

    def formula(self) -> Syntax:
        if self._skips(ON):
            tree = Syntax("part", [self._operand(_EITHER)])
        else:
            tree = self._operand(_EITHER)
            if self._skips("="):
                tree = Syntax("equality", [tree, self._operand(_EITHER)])
        if self._kind != _END:
            raise BrokenOff(self._position)
        return tree

    def _take(self) -> str:
        text = self._text
        self._kind, self._text, self._position = next(self._tokens)
        return text

    def _skips(self, kind: str) -> bool:
        """Take the next token if it is of this kind."""
        return self._kind == kind and bool(self._take())

    def _operand(self, loosest: int) -> Syntax:
        """As much as this rule and the tighter ones can read."""
        if self._kind in _SIGNS and loosest <= _SIGNED:
            tree = Syntax(_SIGNS[self._take()], [self._operand(_SIGNED)])
        elif loosest <= _NEGATION and self._skips(NOT):
            tree = Syntax("negation", [self._operand(_NEGATION)])
        else:
            tree = self._power()
        while (rule := _CONTINUES.get(self._kind, -1)) >= loosest:
            tree = Syntax(_RULES[rule], [tree])
            while _CONTINUES.get(self._kind) == rule:
                if rule == _BESIDE:
                    self._skips(BESIDE)
                elif rule in (_EITHER, _BOTH):
                    self._take()
                else:
                    tree.children.append(self._take())
                tree.children.append(self._operand(rule + 1))
        return tree

    def _power(self) -> Syntax:
        base = self._atom()
        return Syntax("power", [base, self._exponent()]) if self._skips("^") else base

    def _exponent(self) -> Syntax:
        return Syntax(_SIGNS[self._take()], [self._exponent()]) if self._kind in _SIGNS else self._power()

    def _atom(self) -> Syntax:
        kind = self._kind
        if kind in ("number", "name"):
            return Syntax(kind, [self._take()])
        if self._skips("Δ"):
            return Syntax("laplace", [self._atom()])
        if kind not in ("call", "("):
            raise BrokenOff(self._position)
        name, items = self._take()[:-1].strip(), list[Syntax]()
        while not items or self._skips(","):
            items.append(self._argument() if name else self._operand(_EITHER))
        if not self._skips(")"):
            raise BrokenOff(self._position)
        return Syntax("call", [name, *items]) if name else Syntax("vertex" if items[1:] else "group", items)

    def _argument(self) -> Syntax:
        if self._skips(LITERAL):
            return Syntax("literal", [LITERAL])
        tree = self._operand(_EITHER)
        return Syntax("placed", [tree, self._operand(_EITHER)]) if self._skips(ON) else tree
