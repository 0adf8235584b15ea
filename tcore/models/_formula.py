"""Models given as a formula, such as ``y = sin(a*x) + b*noise``.

Formulas arrive in links, so they are never executed as Python: pyparsing builds a tree whose nodes
are numbers, variable names and the NumPy functions listed here.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import batched
from typing import Any

import numpy as np
from numpy.random import Generator
lazy import pyparsing as pp

from tcore.models._base import ArrayPair, Model, Parameter
from tcore.utils import InputError, check_choice

MAX_FORMULA_LENGTH = 200
MAX_FORMULA_DEPTH = 10
MAX_FORMULA_PARAMETERS = 8

FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.abs,
    "atan": np.arctan,
    "cos": np.cos,
    "exp": np.exp,
    "floor": np.floor,
    "log": np.log,
    "max": np.maximum,
    "min": np.minimum,
    "mod": np.mod,
    "sign": np.sign,
    "sin": np.sin,
    "sqrt": np.sqrt,
    "tan": np.tan,
    "tanh": np.tanh,
}
DISTRIBUTIONS = {
    "uniform": "Uniform on (−1, 1)",
    "normal": "Standard normal",
    "exponential": "Exponential",
    "lognormal": "Log-normal",
    "t3": "Student's t, 3 degrees of freedom",
    "cauchy": "Cauchy",
    "binary": "0 or 1",
}
_SAMPLERS: dict[str, Callable[[Generator, int], Any]] = {
    "uniform": lambda rng, n: rng.uniform(-1, 1, n),
    "normal": lambda rng, n: rng.standard_normal(n),
    "exponential": lambda rng, n: rng.standard_exponential(n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "t3": lambda rng, n: rng.standard_t(3, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "binary": lambda rng, n: rng.integers(2, size=n).astype(np.float64),
}
_OPERATORS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "**": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_CONSTANTS = {"pi": np.pi, "e": np.e}
_VARIABLES = ("x", "noise")


@dataclass(frozen=True)
class _Call:
    function: np.ufunc
    arguments: tuple[_Node, ...]


type _Node = _Call | float | str


def create_formula_model(
    formula: str, *, x_distribution: str = "uniform", noise_distribution: str = "normal"
) -> Model:
    """Create a model from a formula for y.

    Parameters
    ----------
    formula : str
        An expression in ``x`` and ``noise``, optionally preceded by ``y =``. It may use numbers,
        ``pi``, ``e``, ``+ - * / ^``, comparisons (1 if true, else 0) and `FUNCTIONS`. Any other
        single letter except ``n`` and ``y`` is a parameter from −10 to 10, with default 1.
    x_distribution, noise_distribution : str
        Keys of `DISTRIBUTIONS`.

    Returns
    -------
    Model
        y is NaN in rows where the formula is undefined or overflows.

    Examples
    --------
    >>> create_formula_model("y = sin(a*x) + b*noise").parameter_names
    ('a', 'b')
    """
    check_choice("x_distribution", x_distribution, DISTRIBUTIONS)
    check_choice("noise_distribution", noise_distribution, DISTRIBUTIONS)
    tree = _parse_formula(formula)
    names = [name for name in dict.fromkeys(_iterate_names(tree)) if name not in _VARIABLES]
    if len(names) > MAX_FORMULA_PARAMETERS:
        raise InputError(
            f"formula must have at most {MAX_FORMULA_PARAMETERS} parameters, not {len(names)}."
        )
    return Model(
        "formula",
        "Formula",
        f"y = {formula.strip().removeprefix('y').lstrip(' =')}, where x is {x_distribution} and "
        f"the noise is {noise_distribution}.",
        "Formula",
        partial(_draw_formula, tree, x_distribution, noise_distribution),
        tuple(
            Parameter(name, name, 1.0, -10.0, 10.0, 0.05, f"The value of {name} in the formula.")
            for name in names
        ),
        signal_parameter=names[0] if names else None,
        requires_validation=True,
        constructor_code=f"tcore.models.create_formula_model({formula!r}, "
        f"x_distribution={x_distribution!r}, noise_distribution={noise_distribution!r})",
    )


def _draw_formula(
    tree: _Node, x_distribution: str, noise_distribution: str, n: int, rng: Generator, **values: Any
) -> ArrayPair:
    x, noise = (_SAMPLERS[name](rng, n) for name in (x_distribution, noise_distribution))
    with np.errstate(all="ignore"):
        y = np.broadcast_to(_evaluate_node(tree, values | {"x": x, "noise": noise}), n)
    return x, np.where(np.isfinite(y), y, np.nan)


def _evaluate_node(node: _Node, values: Mapping[str, Any]) -> Any:
    if isinstance(node, _Call):
        arguments = [_evaluate_node(argument, values) for argument in node.arguments]
        return np.asarray(node.function(*arguments), np.float64)
    return values[node] if isinstance(node, str) else node


def _iterate_names(node: _Node) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, _Call):
        for argument in node.arguments:
            yield from _iterate_names(argument)


def _parse_formula(formula: str) -> _Node:
    if not isinstance(formula, str):
        raise InputError(f"formula must be a string, not {formula!r}.")
    if len(formula) > MAX_FORMULA_LENGTH:
        raise InputError(
            f"formula must have at most {MAX_FORMULA_LENGTH} characters, not {len(formula):,}."
        )
    text = formula.translate(str.maketrans("−×·", "-**"))
    try:
        _check_depth(text)
        tree: _Node = _build_grammar().parse_string(text)[0]
    except pp.ParseBaseException as error:
        reason = error.msg[0].lower() + error.msg[1:]
        raise InputError(f"formula has an error at character {error.loc + 1}: {reason}.") from None
    return tree


def _check_depth(text: str) -> None:
    """Bound the parser's recursion, to which each open parenthesis and each power adds a level."""
    depth = 0
    for index, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        if depth > MAX_FORMULA_DEPTH:
            message = f"parentheses may be nested at most {MAX_FORMULA_DEPTH} deep"
            raise pp.ParseFatalException(text, index, message)
    powers = list(re.finditer(r"\^|\*\*", text))
    if len(powers) > MAX_FORMULA_DEPTH:
        message = f"at most {MAX_FORMULA_DEPTH} powers are allowed"
        raise pp.ParseFatalException(text, powers[MAX_FORMULA_DEPTH].start(), message)


@cache
def _build_grammar() -> pp.ParserElement:
    """In pyparsing, ``a - b`` forbids backtracking after `a`, so errors keep their position."""
    expression, factor = pp.Forward(), pp.Forward()
    closing = pp.Suppress(")").set_name("an operator or ')'")
    number = pp.Regex(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
    number.set_parse_action(lambda tokens: float(tokens[0]))
    identifier = pp.Regex(r"[A-Za-z_][A-Za-z0-9_]*")
    arguments = expression + pp.ZeroOrMore(pp.Suppress(",") - expression)
    call = (identifier + pp.Suppress("(") - arguments - closing).set_parse_action(_build_call)
    name = identifier.copy().set_parse_action(_build_name)
    atom = number | call | name | pp.Suppress("(") - expression - closing
    atom.set_name("a number, a name or '('")
    power = (atom + pp.Opt(pp.one_of("^ **") - factor)).set_parse_action(_fold_operators)
    factor <<= (pp.ZeroOrMore(pp.one_of("+ -")) + power).set_parse_action(_apply_signs)
    level: pp.ParserElement = factor
    for symbols in ("* /", "+ -", "<= >= < >"):
        level = level + pp.ZeroOrMore(pp.one_of(symbols) - level)
        level = pp.Group(level).set_parse_action(lambda tokens: _fold_operators(tokens[0]))
    expression <<= level
    end = pp.StringEnd().set_name("an operator, such as *")
    return (pp.Opt(pp.Regex(r"y\s*=")).suppress() + expression + end).parse_with_tabs()


def _fold_operators(tokens: pp.ParseResults) -> _Node:
    """Combine alternating operands and operators from left to right."""
    node: _Node = tokens[0]
    for symbol, operand in batched(tokens[1:], 2, strict=True):
        node = _Call(_OPERATORS[symbol], (node, operand))
    return node


def _apply_signs(tokens: pp.ParseResults) -> _Node:
    node: _Node = tokens[-1]
    return _Call(np.negative, (node,)) if tokens[:-1].count("-") % 2 else node


def _build_call(text: str, index: int, tokens: pp.ParseResults) -> _Node:
    name, *arguments = tokens
    if name not in FUNCTIONS:
        message = f"{name!r} is not a function; choose from {', '.join(FUNCTIONS)}"
        raise pp.ParseFatalException(text, index, message)
    if len(arguments) != FUNCTIONS[name].nin:
        message = f"{name} takes {FUNCTIONS[name].nin} argument(s), not {len(arguments)}"
        raise pp.ParseFatalException(text, index, message)
    return _Call(FUNCTIONS[name], tuple(arguments))


def _build_name(text: str, index: int, tokens: pp.ParseResults) -> _Node:
    name: str = tokens[0]
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name in _VARIABLES or re.fullmatch("[A-Za-mo-xz]", name):
        return name
    message = f"{name!r} is not x, noise, pi, e or a parameter (one letter, except n and y)"
    raise pp.ParseFatalException(text, index, message)
