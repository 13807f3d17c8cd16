"""Writes down a reference's own calls of PyTorch, as statements of the case language.

The language has PyTorch's functions under their names, and works out shapes and dtypes as PyTorch
does. So these calls hold for any size, which the ops of ATen beneath them do not: those have the
shapes of one call, and PyTorch chooses them by sizes and strides.
"""

from __future__ import annotations

import inspect
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import torch
from torch.overrides import TorchFunctionMode

from ...._trees import leaves
from ...values import Line
from ..memory import Tensor
from .signature import Bound, Operand, Signature
from .symbols import (
    ARITHMETIC,
    COMPARISONS,
    VERIFY,
    Range,
    Symbol,
    line_here,
    refusal,
    spell_number,
    symbol,
    symbolic_math,
)

MOST_LITERAL_ELEMENTS = 1024

_Args = tuple[Any, ...]
_Keywords = dict[str, Any]

# The answers to these depend on neither sizes nor values.
_QUESTIONS = (
    *("dtype", "is_floating_point", "is_complex", "element_size", "itemsize", "result_type"),
    *("dim", "ndim", "ndimension", "device", "is_cuda", "is_cpu", "layout", "requires_grad"),
)
_OF_VALUES = ("__bool__", "item", "__int__", "__float__", "__index__", "equal", "allclose")
_OF_NO_VALUE = ("device", "pin_memory", "memory_format", "non_blocking", "_stacklevel")
_PREFIXES = {"linalg_": "torch.linalg.", "special_": "torch.special.", "fft_": "torch.fft."}

# The methods that the language spells otherwise. Each field is a positional argument.
_METHODS = {
    **{f"__{name}__": f"{{0}} {sign} {{1}}" for name, sign in (ARITHMETIC | COMPARISONS).items()},
    **{f"__r{name}__": f"{{1}} {sign} {{0}}" for name, sign in ARITHMETIC.items()},
    "__iand__": "{0}.bitwise_and_({1})",
    "__ior__": "{0}.bitwise_or_({1})",
    "__ixor__": "{0}.bitwise_xor_({1})",
    "__rdiv__": "{0}.reciprocal() * {1}",
    "__rmatmul__": "{1} @ {0}",
    "__invert__": "~{0}",
    "where": "torch.where({1}, {0}, {2})",
}


class Statement(NamedTuple):
    text: str
    function: str
    line: Line


Transcript = list[Statement]  # the last is the name of the result


def transcribe(reference: Callable[..., Any], signature: Signature, given: list[Any]) -> Transcript:
    """`given` are the operands of one call."""
    scribe = _Transcriber(signature)
    operands = [scribe.enter(*it) for it in zip(signature.operands.values(), given)]
    with symbolic_math(reference), scribe:
        result = reference(*operands)
    if not torch.is_tensor(result):
        count = sum(torch.is_tensor(it) for _, it in leaves(result, ""))
        what = f"{count} results" if count > 1 else f"a {type(result).__name__}"
        line = scribe.statements[-1].line if scribe.statements else None
        advice = f"a declared kernel gives one tensor, so return one, or {VERIFY}"
        raise refusal(f"returns {what} after its last op", advice, line)
    last = Statement(scribe.name_of(result), "", None)
    return [*scribe.statements, last]


def _refuse(what: str, advice: str = VERIFY) -> NoReturn:
    raise refusal(what, advice, line_here())


def _end(bound: Bound, outward: float) -> float:
    """The outermost number that a limit allows. One that depends on a size settles no branch."""
    if bound.axis:
        return outward
    return math.nextafter(bound.offset, -outward) if bound.is_strict else bound.offset


def _plain(it: Any) -> Any:
    """The argument with values for its symbols."""
    if isinstance(it, slice):
        return slice(*map(_plain, (it.start, it.stop, it.step)))
    if isinstance(it, (tuple, list)):
        return (list if isinstance(it, list) else tuple)(map(_plain, it))
    return it.value if isinstance(it, Symbol) else it


def _without_defaults(function: Callable[..., Any], kwargs: _Keywords) -> _Keywords:
    """A function that PyTorch writes in Python passes on all of its parameters, even old ones."""
    parameters = inspect.signature(function).parameters if inspect.isfunction(function) else {}
    defaults = {name: it.default for name, it in parameters.items()}
    return {
        name: it
        for name, it in kwargs.items()
        if name not in _OF_NO_VALUE
        and not (name in defaults and type(it) is type(defaults[name]) and it == defaults[name])
    }


def _qualified(function: Callable[..., Any], name: str) -> str:
    if isinstance(function, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
        return f"torch.ops.{'.'.join(str(function).split('.')[:2])}"
    for start, prefix in _PREFIXES.items():
        if name.startswith(start):
            return prefix + name.removeprefix(start)
    name = "logsigmoid" if name == "log_sigmoid" else name
    return f"F.{name}" if getattr(torch.nn.functional, name, None) is function else f"torch.{name}"


class _Transcriber(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, signature: Signature) -> None:
        super().__init__()
        self.statements: list[Statement] = []
        self._signature = signature
        self._names: dict[int, tuple[str, Tensor]] = {}  # it keeps each tensor, and so its id
        self._shapes: dict[int, list[Any]] = {}  # of those that the declaration or a literal gives
        self._versions: list[tuple[str, Tensor, int]] = []  # of those that it may not write to
        self._axes: dict[str, Any] = {}
        self._numbers = itertools.count()
        self._prefix = "v"
        while any(it.startswith(self._prefix) and it[-1].isdigit() for it in signature.operands):
            self._prefix += "v"

    def enter(self, operand: Operand, given: Any) -> Any:
        """What the reference gets for that operand."""
        if operand.axes is None:
            low, high = _end(operand.low, -math.inf), _end(operand.high, math.inf)
            return symbol(given, operand.name, Range(low, high))
        for i, name in enumerate(operand.axes):
            if name not in self._axes and (axis := self._signature.axes.get(name)):
                known = Range(axis.size(0), axis.size(axis.most), axis.multiple)
                self._axes[name] = symbol(given.size(i), f"{operand.name}.size({i})", known)
        self._names[id(given)] = operand.name, given
        self._shapes[id(given)] = [self._axes.get(*it) for it in zip(operand.axes, given.shape)]
        self._versions.append((f"its operand {operand.name}", given, given._version))
        return given

    def name_of(self, tensor: Tensor) -> str:
        """A tensor that no call has made is a parameter or a closure's, and becomes a literal."""
        if id(tensor) not in self._names:
            if tensor.numel() > MOST_LITERAL_ELEMENTS:
                _refuse(
                    f"reads a tensor of {tensor.numel()} elements that is no operand",
                    f"a formula holds up to {MOST_LITERAL_ELEMENTS}, so declare it as an operand, "
                    f"or {VERIFY}",
                )
            text = f"tensor({self._spell(tensor.tolist())}, {tensor.dtype})"
            self._state(f"{self._new_name(tensor)} = {text}", "tensor")
            self._shapes[id(tensor)] = list(tensor.shape)
            self._versions.append(("a tensor that outlives the call", tensor, tensor._version))
        return self._names[id(tensor)][0]

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: _Args = (),
        kwargs: _Keywords | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        name = getattr(function, "__name__", "")
        is_attribute = name == "__get__"
        name = function.__self__.__name__ if is_attribute else name  # type: ignore[attr-defined]
        if name in ("shape", "size", "numel", "nelement", "__len__"):
            return self._measure(name, *args, **kwargs)
        result = function(*_plain(args), **{key: _plain(it) for key, it in kwargs.items()})
        if name in _QUESTIONS:
            return result
        if name == "__setitem__":
            target = f"{self.name_of(args[0])}[{self._spell_index(args[1])}]"
            self._state(f"{target} = {self._spell(args[2])}", name)
        elif any(torch.is_tensor(it) for _, it in leaves(result, "")):
            text = f"{self.name_of(args[0])}.{name}" if is_attribute else ""
            result = self._bind(result, text or self._spell_call(function, args, kwargs), name)
        elif name in _OF_VALUES:
            _refuse(f"branches on the values of a tensor, or reads them, by {name}()")
        elif any(isinstance(it, (Symbol, torch.Tensor)) for _, it in leaves((args, kwargs), "")):
            _refuse(f"calls {name}(), which no formula can say,")
        for what, tensor, version in self._versions:
            if tensor._version != version:
                _refuse(f"writes to {what}", f"write to a clone() of it, or {VERIFY}")
        return result

    def _measure(self, name: str, tensor: Tensor, dim: int | None = None) -> Any:
        own = self.name_of(tensor)
        shape = self._shapes.get(id(tensor)) or [
            symbol(size, f"{own}.size({i})") for i, size in enumerate(tensor.shape)
        ]
        if name == "__len__" and isinstance(shape[0], Symbol):
            _refuse("calls len(), which must give a plain number,", f"write size(0), or {VERIFY}")
        if name in ("numel", "nelement"):
            return math.prod(shape[1:], start=shape[0]) if shape else 1
        return shape[0] if name == "__len__" else torch.Size(shape) if dim is None else shape[dim]

    def _state(self, text: str, function: str) -> None:
        self.statements.append(Statement(text, function, line_here()))

    def _new_name(self, tensor: Tensor) -> str:
        name = f"{self._prefix}{next(self._numbers)}"
        self._names[id(tensor)] = name, tensor
        return name

    def _bind(self, result: Any, text: str, function: str) -> Any:
        """A call such as float() returns its own argument in some dtypes. A new view then takes the
        new name, so that the names are the same in all of them.

        Where the count of results, or the rank after squeeze(), is not what it is here, the
        statement is invalid, and so the kernel is not called.
        """
        is_one = torch.is_tensor(result)
        if torch.is_autocast_enabled((result if is_one else result[0]).device.type):
            _refuse("works under autocast", f"write its casts out, or {VERIFY}")
        parts, names = [], []
        for it in [result] if is_one else result:
            parts.append(it.detach() if id(it) in self._names else it)
            names.append(self._new_name(parts[-1]))
        if function == "squeeze":
            text += f".permute({list(range(result.ndim))})"
        comma = "," if len(names) == 1 and not is_one else ""
        self._state(f"{', '.join(names)}{comma} = {text}", function)
        return parts[0] if is_one else type(result)(parts)

    def _spell_call(self, function: Callable[..., Any], args: _Args, kwargs: _Keywords) -> str:
        name = function.__name__
        if name == "__getitem__":
            if any(getattr(it, "dtype", None) == torch.bool for _, it in leaves(args[1], "")):
                _refuse(
                    "indexes by a mask, so a shape depends on values,", f"use where(), or {VERIFY}"
                )
            return f"{self.name_of(args[0])}[{self._spell_index(args[1])}]"
        if name == "dropout":  # the recorder has refused one that draws
            return self.name_of(args[0])
        is_method = getattr(function, "__qualname__", "").startswith(
            ("Tensor.", "TensorBase.", "_TensorBase.")
        )
        if is_method and name in ("new_zeros", "new_ones", "new_full", "new_empty", "new_tensor"):
            kwargs = {"dtype": args[0].dtype} | kwargs
            name, args, is_method = name.removeprefix("new_"), args[1:], False
        spelt = [self._spell(it) for it in args]
        if is_method and name in _METHODS and not kwargs:
            return _METHODS[name].format(*(it if it.isidentifier() else f"({it})" for it in spelt))
        spelt += [f"{k}={self._spell(it)}" for k, it in _without_defaults(function, kwargs).items()]
        if is_method:
            return f"{spelt[0]}.{name}({', '.join(spelt[1:])})"
        return f"{_qualified(function, name)}({', '.join(spelt)})"

    def _spell_index(self, index: Any) -> str:
        def spell(it: Any) -> str:
            if not isinstance(it, slice):
                return "..." if it is Ellipsis else self._spell(it)
            ends = (it.start, it.stop) if it.step is None else (it.start, it.stop, it.step)
            return ":".join("" if end is None else self._spell(end) for end in ends)

        return ", ".join(map(spell, index if isinstance(index, tuple) else [index])) or "..."

    def _spell(self, it: Any) -> str:
        if torch.is_tensor(it):
            return self.name_of(it)
        if isinstance(it, (tuple, list)):
            return f"[{', '.join(map(self._spell, it))}]"
        if isinstance(it, (Symbol, int, float, complex)):
            text = spell_number(it)
            return text[1:-1] if text.startswith("(") else text
        if isinstance(it, torch.device):
            return "'cpu'"
        if it is None or isinstance(it, (str, torch.dtype)):
            return repr(it)
        if isinstance(it, type) and it in (bool, int, float):
            return str(it.__name__)
        _refuse(f"passes a {type(it).__name__}, which no formula can hold,")
