"""Arithmetic on text, by walking its syntax tree. Every operation is bounded."""

import ast
import math
import operator
from collections.abc import Callable
from typing import Any, Final

MAX_LENGTH: Final = 1000
MAX_BITS: Final = 3000

_SIGNS: Final = str.maketrans({"^": "**", "\u00d7": "*", "\u00f7": "/", "\u2212": "-"})
_CONSTANTS: Final = {"pi": math.pi, "e": math.e}


def _power(base: float, exponent: float) -> Any:
    if type(base) is type(exponent) is int and exponent >= 0:
        if abs(base) > 1 and exponent * math.log2(abs(base)) > MAX_BITS:
            raise OverflowError
        return base**exponent
    return math.pow(base, exponent)


def _round(value: float, places: int = 0) -> float:
    return round(value, max(-MAX_BITS, min(places, MAX_BITS)))


_OPERATORS: Final[dict[type, Callable[..., Any]]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_MATHS: Final = ("sqrt", "exp", "log", "log10", "floor", "ceil", "sin", "cos", "tan", "atan")
_FUNCTIONS: Final[dict[str, Callable[..., Any]]] = {name: getattr(math, name) for name in _MATHS}
_FUNCTIONS.update(abs=abs, min=min, max=max, round=_round, pow=_power)


def calculator(expression: str) -> float:
    """Work out arithmetic, such as "(2 + 3) * sqrt(16)"."""
    if len(expression) > MAX_LENGTH:
        raise ValueError(f"the expression has over {MAX_LENGTH:,} characters")
    try:
        value = _value(ast.parse(expression.translate(_SIGNS).strip(" \t\n="), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError("this is not arithmetic; write numbers without units") from None
    except OverflowError:
        raise ValueError("the result is too large") from None
    # A float has 15 sure digits, so 0.1 + 0.2 is 0.3.
    return float(f"{value:.15g}") if isinstance(value, float) and value % 1 else value


def _value(node: ast.expr) -> float:
    value: float
    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            value = number
        case ast.Name(name) if name in _CONSTANTS:
            value = _CONSTANTS[name]
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            value = _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.UnaryOp(unary, operand) if type(unary) in _OPERATORS:
            value = _OPERATORS[type(unary)](_value(operand))
        case ast.Call(ast.Name(name), args, []) if name in _FUNCTIONS:
            value = _FUNCTIONS[name](*map(_value, args))
        case ast.Tuple():
            raise ValueError("write numbers without commas, and one expression at a time")
        case _:
            known = ", ".join([*_FUNCTIONS, *_CONSTANTS])
            raise ValueError(f"only numbers, + - * / // % ** and {known} can be used")
    if value.bit_length() > MAX_BITS if isinstance(value, int) else not math.isfinite(value):
        raise OverflowError
    return value
