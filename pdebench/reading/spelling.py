"""Formulas as papers print them and people type them, rewritten in the plain spelling that the grammar reads."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pdebench.errors import ProblemError
from pdebench.numerals import decimal_point

NAME = r"[^\W\d]\w*"
NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
BESIDE = "\u2062"  # invisible times: keeps x(1 - x) from reading as a call
NOT, ON = "¬", "∣"  # the words `not` and `on`, unless a file declares them as names
ON_LEVEL = "≡"  # an `=` after `on`
LITERAL = "§"  # stands for a list or a file's name in `interp`, which must not be respelled

_SYMBOLS = str.maketrans(
    {"π": " pi ", "−": "-", "–": "-", "‐": "-", "·": "*", "⋅": "*", "∙": "*", "×": "*", "∗": "*", "÷": "/"}
    | {"′": "'", "’": "'", "‘": "'", "”": "''", '"': "''", "≤": "<=", "≥": ">=", "⁄": "/", "√": " sqrt "}
    | {"[": "(", "]": ")", "{": "(", "}": ")", "∆": " Δ ", "Δ": " Δ ", "\\": " ", "\u200b": "", "\u2061": ""}
)
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺"
_FRACTION = f"[¼-¾⅐-⅞]|[{_RAISED}]+⁄[₀-₉]+"
_EXCERPT = 80  # characters: a line of a terminal
_LITERAL = re.compile(
    r"""(?<=,)\s*+("[^"]*+"|'[^']*+'|“[^“”]*+”|‘[^‘’]*+’|\[(?:[^][]|\[(?:[^][]|\[[^][]*+\])*+\])*+\]"""
    r"|[\w./\\-]+\.(?i:csv|tsv|txt|dat|npz))(?=\s*[,)])"
)
_ORDER = r"(?:(?:\^\(?)?([1-9])(?:(?<=\(.)\))?)?"  # 2, ^2 or ^(2); but du/dx(1) is a value

_BRACED_SUFFIX = re.compile(r"_\{\s*(\w+)\s*\}")
_NABLA_SQUARED = re.compile(r"(∇|\bnabla)\s*\^\s*(2|\(2\))")
_NUMBER_OR_NAME = re.compile(f"({NUMBER})|{NAME}")
_SIGNED_NUMBER = re.compile(f"[-+]?{NUMBER}")
_HEAD = re.compile(rf"\b{NAME}(?=\s*\()")
_BARE_WORD = re.compile(r"\b\w++(?!\()")
_INNER_COMMA = re.compile("[0-9],[0-9]")


def plain_name(name: str) -> str:
    """One form for letters that look alike, such as the micro sign and μ."""
    return unicodedata.normalize("NFKC", name)


def excerpt(text: str) -> str:
    """As much of the user's text as a message quotes."""
    return text[:_EXCERPT]


def is_plain_number(text: str) -> bool:
    return bool(_SIGNED_NUMBER.fullmatch(text)) and math.isfinite(float(text))


def cut_literals(text: str) -> tuple[str, list[str]]:
    """A formula that calls `interp` with a mark in place of each list and quoted text, and those in their order."""
    if not re.search(r"(?i)interp\s*\(", text):
        return text, []
    return _LITERAL.sub(LITERAL, text), _LITERAL.findall(text)


def spelled_out(letter: str) -> str:
    """`lambda` for λ and Λ. Any but a Greek letter stays."""
    name = unicodedata.name(letter, "")
    return name.split()[-1].lower().replace("lamda", "lambda") if name.startswith("GREEK") else letter


def _fraction(match: re.Match[str]) -> str:
    """½ in brackets; after a whole number, the mixed number 1½."""
    before, fraction = match[1], plain_name(match[2])
    if before and not before.isdigit():
        raise ProblemError(f"The number '{match[0]}' is ambiguous.", "Write it with decimals, or put '*' between.")
    return f"({before} + {fraction})" if before else f"({fraction})"


def _on_the_line(text: str) -> str:
    """Without fractions, superscripts and subscripts that are signs of their own."""
    text = re.sub(rf"(?:(?<![\w.])([0-9][0-9.]*+|\.[0-9]++)\s*+)?({_FRACTION})", _fraction, text)
    text = re.sub(f"[{_RAISED}]+", lambda m: f"^({plain_name(m[0])})", text)
    return plain_name(re.sub("[ₓₜᵣᵧ]+", lambda m: "_" + m[0].replace("ᵧ", "y"), text))


@dataclass(frozen=True)
class Vocabulary:
    coordinates: Sequence[str]
    unknowns: Collection[str]
    factors: Collection[str]  # coordinates, parameters and constants
    unary: Collection[str]  # functions of one argument
    functions: Collection[str] = ()  # the parameters that a bracket calls, where it multiplies other factors

    def respell(self, text: str) -> str:
        text = text if text.isascii() else _on_the_line(text)
        text = _BRACED_SUFFIX.sub(r"_\1", text).replace("**", "^").replace("==", "=")
        text = _NABLA_SQUARED.sub("Δ", text).translate(_SYMBOLS)
        text = self._leibniz(self._commas(self._keywords(text)))
        text = _NUMBER_OR_NAME.sub(lambda m: m[0] + " " if m[1] else self._name(m[0]), text)
        return _HEAD.sub(lambda m: m[0] + BESIDE * self._multiplies(m[0]), self._bracketed(text))

    def cut_at_on(self, text: str) -> tuple[str, str | None]:
        """A statement, and what follows an `on` outside its brackets."""
        for match in re.finditer(r"\bon\b", text) if not self._is_known("on") else ():
            before = text[: match.start()]
            if before.count("(") == before.count(")"):
                return before, text[match.end() :].strip()
        return text, None

    def _keywords(self, text: str) -> str:
        for word, sign in (("not", NOT), ("on", ON)):
            if word in text and not self._is_known(word):
                text = re.sub(rf"\b{word}\b", sign, text)
        if ON not in text:
            return text
        after_on, tokens = [False], re.findall("[<>]=|.", text, re.DOTALL)  # by depth of brackets
        for k, token in enumerate(tokens):
            if token == "(":
                after_on.append(after_on[-1])
            elif token == ")" and len(after_on) > 1:
                after_on.pop()
            after_on[-1] |= token == ON
            tokens[k] = ON_LEVEL if token == "=" and after_on[-1] else token
        return "".join(tokens)

    def _multiplies(self, name: str) -> bool:
        return name in self.factors and name not in self.functions

    def _commas(self, text: str) -> str:
        """A comma between digits is a decimal one wherever it cannot part arguments."""
        if not _INNER_COMMA.search(text):
            return text
        parts: list[str] = []
        takes_several, heads = [False], [""]
        for part in re.split(r"([()])", text):
            if part == "(":
                head = re.search(rf"({NAME})'*\s*$", parts[-1][-_EXCERPT:])
                name = head[1] if head else ""
                surely_unary = {*self.unary} - {"log", "atan"}  # log(8,2) may mean a base
                single = self._multiplies(name) or name.lower() in surely_unary
                is_unknown = name.partition("_")[0] in self.unknowns
                is_vertex = not name and heads[-1].lower() == "polygon" and not self._is_known(heads[-1])
                is_call = bool(name) and not single and not (is_unknown and len(self.coordinates) == 1)
                takes_several.append(is_call or is_vertex)
                heads.append(name)
            elif part == ")" and len(takes_several) > 1:
                takes_several.pop()
                heads.pop()
            parts.append(part if takes_several[-1] else decimal_point(part))
        return "".join(parts)

    def _leibniz(self, text: str) -> str:
        """∂²u/∂x∂y and du/dx, also with arguments after them."""
        if not (self.unknowns and "/" in text and ("d" in text or "∂" in text)):
            return text
        d = "[∂d]" if "d" not in self.factors else "∂"
        unknown, coordinate = ("|".join(sorted(names, key=len)[::-1]) for names in (self.unknowns, self.coordinates))
        if "n" not in (*self.coordinates, *self.unknowns):
            text = re.sub(rf"(?<![^\W\d]){d}\s*({unknown})\s*/\s*{d}\s*n\b", r" \1_n", text)
        below = rf"\s*{d}\s*({coordinate}){_ORDER}"

        def suffix(match: re.Match[str]) -> str:
            along = [name for name, times in re.findall(below, match[3]) for _ in range(int(times or 1))]
            if len(along) != int(match[1] or 1):
                raise ProblemError(f"The orders in '{match[0]}' do not match.", "Write, for example, u_xx.")
            return f" diff({match[2]}{match['arguments']}, {', '.join(along)})"

        arguments = r"(?P<arguments>(?:\([^()]*,[^()]*\)|\([0-9. ]+\))?)"
        pattern = rf"(?<![^\W\d]){d}{_ORDER}\s*({unknown})\s*/((?:{below})+)(?!\w){arguments}"
        return re.sub(pattern, suffix, text)

    def _name(self, name: str) -> str:
        """An undeclared name may be a Greek letter for its spelled-out twin, or a product such as xy or λu."""
        stem, mark, suffix = name.partition("_")
        if name in self.factors or name in self.unknowns or stem in self.unknowns:
            return name
        if len(name) > 1 and len(set(name)) == len(name) and set(name) <= set(self.coordinates):
            return " ".join(name)
        if stem.isascii():
            return name
        parts = [self._greek(part) for part in re.findall("[Α-ω]|[^Α-ω]+", stem)]
        return " ".join(parts) + mark + suffix if parts != [stem] and all(map(self._is_known, parts)) else name

    def _is_known(self, name: str) -> bool:
        return name in self.factors or name in self.unknowns or name in self.unary

    def _greek(self, letter: str) -> str:
        if len(letter) > 1 or self._is_known(letter) or spelled_out(letter) == letter:
            return letter
        spelled = spelled_out(letter)
        return spelled.title() if letter.isupper() and self._is_known(spelled.title()) else spelled

    def _bracketed(self, text: str) -> str:
        """sin πx cos 2πt, where nothing that follows could belong to the argument; and sin²(x)."""
        if not any(word in self.unary for word in _BARE_WORD.findall(text)):
            return text  # the patterns below are slow to compile, and would differ with each new parameter
        function = "|".join(self.unary)
        factor = "|".join([NUMBER, *(rf"{name}\b" for name in self.factors if name in text)])
        square = r"(?:\s*\^\s*(?:[2-9]\b|\([2-9] ?\)))?"
        bare = rf"\b((?:{function})\b(?>{square}))\s*((?>(?:(?:{factor})\s*)+))(?=$|[-+=),]|(?:{function})\b)"
        text = re.sub(bare, lambda m: m[0] if "sqrt" in m[1] and len(m[2].split()) > 1 else f"{m[1]}({m[2]})", text)
        return re.sub(rf"\b({function})\b((?=\s*\^){square})\s*(\((?:[^()]|\([^()]*\))*\))", r"(\1\3\2)", text)
