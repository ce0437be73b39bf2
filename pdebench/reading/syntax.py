"""A formula's text to a syntax tree. Nothing here knows what a name means."""

from math import inf

from pdebench import limits
from pdebench.errors import ProblemError
from pdebench.reading.grammar import BrokenOff, Parser, Syntax
from pdebench.reading.spelling import BESIDE, LITERAL, NOT, ON, ON_LEVEL, Vocabulary, cut_literals, excerpt

_QUOTED = 20  # characters: enough to find the spot
_AS_TYPED = str.maketrans({BESIDE: "", NOT: "not", ON: "on", ON_LEVEL: "=", LITERAL: "…"})


def parse(text: str, vocabulary: Vocabulary) -> Syntax:
    marked, literals = (text, []) if "interp" in vocabulary.factors else cut_literals(text)
    plain = vocabulary.respell(marked)
    try:
        tree = Parser(plain).formula()
        depth: float = _depth(tree)
    except RecursionError:
        depth = inf
    except BrokenOff as error:
        rest = plain[error.position :]
        fault = f"it breaks off at '{rest.translate(_AS_TYPED)[:_QUOTED].strip()}'" if rest else "it ends too early"
        raise ProblemError(
            f"Cannot read the formula '{excerpt(text.translate(_AS_TYPED))}': {fault}.",
            "Check its brackets and operators.",
        ) from None
    limits.enforce(depth, limits.NESTING, "The nesting of the formula", "Name its parts as parameters.")
    if LITERAL in plain:
        marks = [node for node in tree.subtrees() if node.kind == "literal"]
        if len(marks) != len(literals):
            raise ProblemError(f"Cannot read the formula '{excerpt(text)}' at '{LITERAL}'.", "Remove that sign.")
        for mark, literal in zip(marks, literals, strict=True):
            mark.children[:] = [literal]
    return tree


def _depth(tree: Syntax) -> int:
    level, depth = [tree], 0
    while level := [child for node in level for child in node.children if isinstance(child, Syntax)]:
        depth += 1
    return depth
