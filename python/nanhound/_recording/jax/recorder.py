"""Follows the primitives of JAX as a reference runs.

It is the outermost trace, so grad and vmap have already become plain primitives when it sees them.
Unlike make_jaxpr it can give a number to a branch of Python's.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import jax
import numpy as np
from jax.extend import source_info_util
from jax.extend.core import set_current_trace

from ..._frames import spell_line
from ..formula import lacking
from ..values import Value, operand, spell_constant
from . import casts, control, statements
from .calls import Call, Term, is_inexact
from .nodes import Node, numbers_of, uncomputed
from .origins import Origin, origin_of

_DRAWS = ("random_", "rng_", "threefry")
_KEEP_LITERALS = ("convert_element_type", "broadcast_in_dim")
_MAX_PRIMITIVES = 100_000  # the limit of the case language on steps


class Traced(jax.core.Tracer):  # type: ignore[misc]
    """What the reference holds in the place of an array."""

    __slots__ = ("node",)

    def __init__(self, recorder: Recorder, aval: Any, node: Node) -> None:
        super().__init__(recorder, aval)
        self.node = node

    def to_concrete_value(self) -> Any:
        """A computed float has none, since it would enter the formula with JAX's error in it."""
        if is_inexact(self.dtype) and not self.node.is_literal:
            return None
        return self._trace.numbers_of(self)

    def _exported(self, how: str) -> Any:
        numbers = self.to_concrete_value()
        if numbers is None:
            advice = "nanhound follows only what JAX's own ops compute"
            self._trace.refuse(f"takes values out of JAX by {how}", advice)
        return np.asarray(numbers)

    def __array__(self, dtype: Any = None, **_: Any) -> Any:
        return np.asarray(self._exported("a conversion to NumPy"), dtype)

    def __bool__(self) -> bool:
        return bool(self._trace.numbers_of(self))

    def __int__(self) -> int:
        return int(self._trace.numbers_of(self))

    def __float__(self) -> float:
        return float(self._exported("float()"))

    def item(self, *index: int) -> Any:
        return self._exported("item()").item(*index)

    def tolist(self) -> Any:
        return self._exported("tolist()").tolist()

    def block_until_ready(self) -> Traced:
        return self


def _result_of(primitive: Any, params: dict[str, Any], index: int, *numbers: Any) -> Any:
    result = primitive.bind(*numbers, **params)
    return result[index] if primitive.multiple_results else result


def _dtype_of(aval: Any) -> str:
    """Empty for a token, which only orders effects."""
    return str(getattr(aval, "dtype", ""))


class Recorder(jax.core.Trace):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.refusal: ValueError | None = None  # kept, since the reference may catch it
        self.is_in_library = False  # it is following the jaxpr of a function of JAX's own
        self._origin: Origin | None = None  # of the equation that is being followed, if any
        self._arrays: dict[int, tuple[Any, Traced]] = {}  # by id, with the array that owns the id
        self._primitives = 0

    def origin(self) -> Origin:
        return self._origin or origin_of(source_info_util.current().traceback) or Origin()

    @contextmanager
    def at(self, origin: Origin) -> Iterator[None]:
        before, self._origin = self._origin, origin
        try:
            yield
        finally:
            self._origin = before

    def refuse(self, what: str, advice: str) -> NoReturn:
        place = spell_line(self.origin().line)
        self.refusal = ValueError(
            f"the reference {what}{f' at {place}' if place else ''}; {advice}"
        )
        raise self.refusal

    def numbers_of(self, traced: Traced) -> Any:
        """As JAX computes them, to choose a branch."""
        if missing := next((it for it in uncomputed(traced.node) if it.value.is_lacking), None):
            self.refusal = ValueError(lacking(missing.value))
            raise self.refusal
        return numbers_of(traced.node)

    def argument(self, array: Any) -> Traced:
        """An operand of the formula, in the dtype that JAX gives it."""
        if id(array) in self._arrays:
            return self._arrays[id(array)][1]
        aval = jax.typeof(array)
        numbers = array if isinstance(array, jax.Array) else np.array(array, aval.dtype)
        traced = Traced(self, aval, Node(operand(numbers, _dtype_of(aval)), numbers=numbers))
        if isinstance(array, jax.Array):  # one of NumPy's may be written to before its next use
            self._arrays[id(array)] = array, traced
        return traced

    def lift(self, it: Any) -> Traced:
        """Takes whatever a primitive does: a tracer, an array of a closure or a number."""
        if isinstance(it, Traced):
            return it
        if isinstance(it, jax.core.Tracer):
            self.refuse("reads a tracer of JAX", "call assert_correct outside jit, grad and vmap")
        aval = jax.typeof(it)
        if not isinstance(aval, jax.core.ShapedArray) or aval.dtype == jax.dtypes.float0:
            name = f"a {type(it).__name__} that holds no numbers"
            return Traced(self, aval, Node(Value("", (), _dtype_of(aval), name, is_lacking=True)))
        if aval.shape or jax.dtypes.issubdtype(aval.dtype, jax.dtypes.extended):
            return self.argument(it)
        return self._number(np.asarray(it, aval.dtype), aval)

    def literal(self, number: Any, aval: Any) -> Traced:
        """Of a jaxpr, where a number of Python's may stand for one of any dtype."""
        if aval.shape or aval.dtype == jax.dtypes.float0:
            return self.lift(number)
        return self._number(np.asarray(number, aval.dtype), aval)

    def _number(self, numbers: Any, aval: Any) -> Traced:
        text = f"tensor({spell_constant(numbers.item())}, {{dtype}})"
        node = Node(Value(text, (), _dtype_of(aval)), numbers=numbers, is_literal=True)
        return Traced(self, aval, node)

    def stage_value(self, value: Any) -> Traced:
        return self.lift(value)

    def process_primitive(self, primitive: Any, args: Sequence[Any], params: Any) -> Any:
        results = self.follow(primitive, [self.lift(it) for it in args], params)
        return results if primitive.multiple_results else results[0]

    def process_call(self, _: Any, function: Any, args: Any, *__: Any, **___: Any) -> Any:
        with set_current_trace(self):
            return function.call_wrapped(*args)

    def process_custom_jvp_call(
        self, primitive: Any, function: Any, _: Any, args: Any, **__: Any
    ) -> Any:
        return self.process_call(primitive, function, args)

    def process_custom_vjp_call(
        self, primitive: Any, function: Any, _: Any, __: Any, args: Any, **___: Any
    ) -> Any:
        return self.process_call(primitive, function, args)

    def process_shard_map(self, *_: Any, **__: Any) -> NoReturn:
        self.refuse("calls shard_map", "write it for one device")

    def follow(self, primitive: Any, args: list[Traced], params: dict[str, Any]) -> list[Traced]:
        """The results of one primitive."""
        self._primitives += 1
        if self._primitives > _MAX_PRIMITIVES:
            advice = "loops are unrolled, so use fewer iterations"
            self.refuse(f"passes {_MAX_PRIMITIVES:,} primitives", advice)
        if primitive.name.startswith(_DRAWS):
            advice = "no result can be judged against that; pass the draw in"
            self.refuse(f"draws random numbers by {primitive.name}", advice)
        if rule := control.RULES.get(primitive.name):
            with self.at(self.origin()), set_current_trace(self):
                return [self.lift(it) for it in rule(self, args, params)]
        avals = primitive.abstract_eval(*(it.aval for it in args), **params)[0]
        return self._state(
            primitive, args, params, avals if primitive.multiple_results else [avals]
        )

    def _state(
        self, primitive: Any, args: list[Traced], params: dict[str, Any], avals: Sequence[Any]
    ) -> list[Traced]:
        name, origin = primitive.name, self.origin()
        inputs = [it.node for it in args]
        terms = [Term(i, it.aval) for i, it in enumerate(args)]
        texts = statements.texts_of(name, Call(terms, params, avals))
        is_literal = name in _KEEP_LITERALS and inputs[0].is_literal
        results = []
        for index, aval in enumerate(avals):
            text = texts[index] if texts else ""
            value = Value(text, [it.value for it in inputs], _dtype_of(aval), name, origin.line)
            value.is_lacking = not texts
            compute = functools.partial(_result_of, primitive, params, index)
            node = Node(value, inputs, origin, compute, is_literal=is_literal)
            if text == "{0}":
                node.value = inputs[0].value
            elif name == "convert_element_type":
                casts.note_cast(node)
            results.append(Traced(self, aval, node))
        return results
