"""assert_correct: a verdict on arrays where they lie, in this process."""

from __future__ import annotations

import re
from collections.abc import Callable

from . import _library
from ._arrays import borrow
from ._result import Result

_TOLERANCES = ("atol", "rtol", "tol", "rel", "abs", "decimal")


def assert_correct(
    got: object,
    reference: str | Callable[..., object],
    /,
    *args: object,
    contract: str = "",
    **operands: object,
) -> Result:
    """Asserts that `got` is a right answer for `reference`, with no tolerance to choose.

        assert_correct(my_softmax(x), torch.softmax, x, dim=-1)
        assert_correct(c, "a @ b", a=a, b=b)

    The reference is a function or a module of PyTorch, or a function of JAX, which is called with
    the other arguments. It is recorded for its meaning, and its own numbers are not used. `got` has
    the same tuples, lists and dicts as what it returns.

    Or the reference is a formula, whose operands are NumPy or DLPack arrays on any device, or
    Python numbers. For one that ends in several results, as in "x - m, m", `got` is a tuple.

    `contract` has the options of `nanhound check --contract`, such as "inputs=tf32". The Result
    says how small an error would have shown.

    Raises AssertionError, with the explanation, if the result is wrong, suspect or cannot be
    judged; TypeError for an operand that is no array; ValueError for a wrong formula or contract, a
    number that the formula does not read, or a reference that draws random numbers or has an op
    that nanhound lacks; and MemoryError if the system has too little.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    if callable(reference):
        from . import _reference

        return _reference.check(got, reference, args, operands, contract)
    if args or not isinstance(reference, str):
        raise TypeError(
            "the second argument is a function and then its arguments, or a formula and then its "
            "operands by name"
        )
    formula = reference
    if isinstance(got, (tuple, list)) and not all(map(_is_number, got)):
        result = [borrow(it, f"got[{i}]") for i, it in enumerate(got)]
    else:
        result = [borrow(got, "got")]
    arrays = {}
    literals = []
    for name, operand in operands.items():
        if not name.isidentifier():
            raise ValueError(f"{name!r} cannot be a name in a formula")
        if _is_number(operand) and not _reads(formula, name):
            raise ValueError(_unread(name))
        if type(operand) in (bool, int, float):
            literals.append(f"{name} = {operand!r}; ")
        elif isinstance(operand, complex) and type(operand).__module__ == "builtins":
            literals.append(f"{name} = complex({operand.real!r}, {operand.imag!r}); ")
        else:
            arrays[name] = borrow(operand, name)
    judgment = _library.check(result, "".join(literals) + formula.strip(), arrays, contract)
    if not judgment.passed:
        raise (AssertionError if judgment.is_judged else ValueError)(judgment.report)
    return Result(judgment.resolution)


def _is_number(operand: object) -> bool:
    """Python's or NumPy's. An array has a length to ask for, even one without dimensions."""
    return type(operand).__module__ in ("builtins", "numpy") and not hasattr(operand, "__len__")


def _reads(formula: str, name: str) -> bool:
    """A keyword, a member or a function of that name is no use of it."""
    for statement in re.split(r"[;\n]", re.sub(r"#.*", "", formula)):
        if re.search(rf"(?<![\w.]){name}\b(?!\s*(=(?!=)|\())", statement):
            return True
        if re.match(rf"\s*{name}\s*=", statement) and statement.count("(") == statement.count(")"):
            break
    return False


def _unread(name: str) -> str:
    advice = f"write {name} in the formula where it belongs, or leave it out"
    if name in _TOLERANCES:
        advice = "there is no tolerance to set, and contract= says what the kernel may do"
    return f"the formula does not read {name}, so it would have no effect; {advice}"
