"""Follows the ops of ATen as a reference runs, forward and backward."""

from __future__ import annotations

import functools
import itertools
import os
import sys
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ..._frames import LineFinder, spell_line
from ..formula import lacking
from ..values import CAST, Line, Value, behind, is_wider, operand
from . import kinks, statements
from .memory import Memory, Tensor, dtype_of
from .mutation import functional_form, in_pieces, written_names, written_tensors
from .rewrites import rewrite_of, update_of_statistics
from .statements import Op, Writer, lookup, name_of, named_arguments

_Args = tuple[Any, ...]
_Keywords = dict[str, Any]

_LINES = LineFinder(os.path.dirname(torch.__file__))
_KEYS = torch._C.DispatchKey

# Their results are found from the strides alone.
_BY_STRIDES = ("as_strided", "view.dtype", "_conj", "_neg_view")
_TAKE_ANY_NUMBER = dict.fromkeys(("add", "sub", "rsub", "mul", "div"), True)


class Unrecordable(ValueError):
    """The reference does something that no formula can say."""


def _tensors(tree: object) -> list[Tensor]:
    return [tree] if torch.is_tensor(tree) else list(filter(torch.is_tensor, tree_leaves(tree)))


@functools.cache
def _is_made_of_other_ops(op: Op) -> bool:
    """Autograd takes such an op apart before it gets here, except where autograd is off."""
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, op.name())
    return bool(has_kernel(_KEYS.CompositeImplicitAutograd) and not has_kernel(_KEYS.CPU))


def _draws(op: Op, named: _Keywords) -> bool:
    is_idle = named.get("dropout_p") == 0 or False in (named.get("train"), named.get("training"))
    return torch.Tag.nondeterministic_seeded in op.tags and not is_idle


def _takes_numbers(op: Op, fields: _Keywords) -> bool:
    """Whether a tensor without dimensions, in the place of a number, gives the same dtype."""
    first: Tensor = fields.get("self")
    is_floats = torch.is_tensor(first) and first.ndim > 0 and first.is_floating_point()
    return bool(lookup(_TAKE_ANY_NUMBER, op) and is_floats and fields.get("alpha", 1) == 1)


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.memory = Memory()
        self.numbers: dict[float, Value] = {}  # that item() gave, and that were rounded
        self.refusal: Unrecordable | None = None  # kept, since the reference may catch it
        self.function = ""  # of PyTorch, that the reference itself has called last
        self._lines: dict[int, Line] = {}  # of the forward op of each node of autograd
        self._line: Line = None
        self._rewriting: list[Op] = []
        self._half = ""  # the dtype of the op that is being rewritten, if it is such

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Saves importing it. It compiles nothing while a mode is on."""
        return False

    def paused(self) -> Any:
        """A context whose tensors are operands to the steps after it."""
        return torch._C._DisableTorchDispatch()

    def refuse(self, what: str, advice: str) -> None:
        place = spell_line(self.line_here())
        self.give_up(f"the reference {what}{f' at {place}' if place else ''}; {advice}")

    def give_up(self, reason: str) -> None:
        """Where a subclass returns from this, the values that follow mean nothing."""
        self.refusal = Unrecordable(reason)
        raise self.refusal

    def line_here(self) -> Line:
        node = torch._C._current_autograd_node()
        if node is not None and node._sequence_nr() in self._lines:
            return self._lines[node._sequence_nr()]
        lines = _LINES.lines(sys._getframe(1))
        return lines.innermost

    def __torch_dispatch__(
        self, op: Op, types: object, args: _Args = (), kwargs: _Keywords | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if not self._rewriting:
            self._line = self.line_here()
            if torch._C._current_autograd_node() is None:
                self._lines.setdefault(torch.autograd._get_sequence_nr() - 1, self._line)
        with torch._C.DisableTorchFunction():
            if op.namespace != "prim" and _is_made_of_other_ops(op):
                with self:
                    return op._op_dk(_KEYS.CompositeImplicitAutograd, *args, **kwargs)
            self._check(op, args, kwargs)
            if torch.Tag.inplace_view in op.tags:
                self.memory.read(args[0])
                return op(*args, **kwargs)
            if written_names(op):
                return self._record_write(op, args, kwargs)
            return self._record(op, args, kwargs)

    def _check(self, op: Op, args: _Args, kwargs: _Keywords) -> None:
        if _draws(op, named_arguments(op, args, kwargs) if op.tags else {}):
            advice = "no result can be judged against that; use eval(), or pass the draw in"
            self.refuse(f"draws random numbers by {self._spelt(op.name())}", advice)
        self._check_kinds(op, _tensors((args, kwargs)))

    def _spelt(self, op: str) -> str:
        """With the function that the user knows it by, if that has another name."""
        is_forward = torch._C._current_autograd_node() is None
        return f"{self.function} ({op})" if is_forward and self.function not in op else op

    def _check_kinds(self, op: Op, tensors: list[Tensor]) -> None:
        for it in tensors:
            is_dense = it.layout == torch.strided and not (it.is_quantized or it.is_nested)
            if (
                not is_dense
                or it.is_meta
                or type(it).__torch_dispatch__ != torch.Tensor.__torch_dispatch__
            ):
                self.refuse(f"calls {op.name()} on no plain tensor", "nanhound takes dense ones")

    def _record(self, op: Op, args: _Args, kwargs: _Keywords) -> Any:
        updates = self._find_updates(op, args, kwargs)
        result = op(*args, **kwargs)
        self.follow(op, args, kwargs, result)
        for tensor, value in updates:
            self.memory.write(tensor, value)
        return result

    def follow(self, op: Op, args: _Args, kwargs: _Keywords, result: Any) -> None:
        """Takes an op that has run, and has written to nothing."""
        results = _tensors(result)
        self._check_kinds(op, results)
        if not results:
            self._note_number(op, args, result)
        elif (
            name_of(op) == "empty.memory_format"
            and "empty" not in self.function
            and not self._rewriting
        ):
            self.memory.note_scratch(result)
        elif name_of(op).startswith(_BY_STRIDES) and op.is_view:
            self.memory.read(args[0])
        else:
            values = self._state(op, args, kwargs, result) or self._rewrite(
                op, args, kwargs, result
            )
            for tensor, value in zip(results, values):
                if not (value.is_lacking and op.is_view):
                    self.memory.define(tensor, value)

    def _find_updates(self, op: Op, args: _Args, kwargs: _Keywords) -> list[tuple[Tensor, Value]]:
        """A batch norm writes to its running statistics, though its schema does not say so."""
        if "batch_norm" not in name_of(op) or "backward" in name_of(op):
            return []
        with self:
            updates = update_of_statistics(named_arguments(op, args, kwargs))
        for tensor, _ in updates:
            self.memory.prepare_write(tensor)
        return [(tensor, self._fitted(new, tensor)) for tensor, new in updates]

    def _record_write(self, op: Op, args: _Args, kwargs: _Keywords) -> Any:
        if not functional_form(op) and (pieces := in_pieces(op)):
            with self:
                return pieces(*args, **kwargs)
        targets = written_tensors(op, args, kwargs)
        news: list[Tensor] = []
        if form := functional_form(op):
            outs = {it.name for it in op._schema.arguments if it.is_out}
            with self:
                news = _tensors(form(*args, **{k: v for k, v in kwargs.items() if k not in outs}))
        for it in targets:
            self.memory.prepare_write(it)
        result = op(*args, **kwargs)
        for it in _tensors(result):
            if all(it is not target for target in targets):
                self.memory.define(it, self._lacking(op, it))
        if len(news) != len(targets):
            values = [self._lacking(op, it) for it in targets]
        else:
            values = list(map(self._fitted, news, targets))
        for target, value in zip(targets, values):
            self.memory.write(target, value)
        return result

    def _note_number(self, op: Op, args: _Args, number: object) -> None:
        """Arithmetic that takes this very number is given its value. One that is whole, or a few
        halvings of that, may be any other number of the reference's too."""
        if isinstance(number, float) and torch.is_tensor(args[0]):
            value = self.memory.read(args[0])
            if missing := next((it for it in behind(value) if it.is_lacking), None):
                self.give_up(lacking(missing))
            if not (16 * number).is_integer():
                self.numbers[number] = self._value(op, "{0}.reshape([])", [value], value.dtype)

    def _read(self, argument: Any, takes_numbers: bool) -> Value | None:
        if isinstance(argument, Value):
            return argument
        if torch.is_tensor(argument):
            return self.memory.read(argument)
        return self.numbers.get(argument) if takes_numbers and isinstance(argument, float) else None

    def _value(self, op: Op, text: str, inputs: list[Value], dtype: str) -> Value:
        """A decomposition casts halves up to f32. The user has not, and so does not demand it."""
        if text == "{0}":
            return inputs[0]
        name = (self._rewriting[0] if self._rewriting else op).name()
        halves = (it.rounds_to or it.dtype for it in inputs) if self._half else ()
        rounds_to = self._half if self._half in halves else ""
        value = Value(text, inputs, dtype, name, self._line, rounds_to=rounds_to)
        value.is_of_backward = torch._C._current_autograd_node() is not None or any(
            it.is_of_backward for it in inputs
        )
        return value

    def _lacking(self, op: Op, result: Tensor) -> Value:
        value = self._value(op, "", [], dtype_of(result))
        value.op, value.is_lacking = self._spelt(value.op), True
        return value

    def _fitted(self, tensor: Tensor, like: Tensor) -> Value:
        value = self.memory.read(tensor)
        if (tensor.dtype, tensor.shape) == (like.dtype, like.shape):
            return value
        text = CAST + (f".reshape({list(like.shape)})" if tensor.shape != like.shape else "")
        fitted = Value(
            text,
            [value],
            dtype_of(like),
            value.op,
            value.line,
            rounds_to=value.rounds_to and dtype_of(like),
        )
        fitted.is_lacking = tensor.numel() != like.numel()
        return fitted

    def _state(self, op: Op, args: _Args, kwargs: _Keywords, result: Any) -> list[Value]:
        """The values of an op that is one statement; none for any other."""
        if not statements.is_statement(op) or statements.rounds_inside(op, args):
            return []
        fields = statements.fields_of(op, args, kwargs, _tensors(result)[0])
        texts = statements.texts_of(op, fields)
        read = functools.partial(self._read, takes_numbers=_takes_numbers(op, fields))
        if isinstance(texts, tuple):
            pairs = itertools.zip_longest(texts, _tensors(result))
            return [self._state_one(op, text, fields, tensor, read) for text, tensor in pairs]
        writer = Writer(read)
        text = writer.fill(texts, fields) if texts else writer.call(op, args, kwargs)
        if torch.is_tensor(result):
            value = self._value(op, text, writer.inputs, dtype_of(result))
            node = torch._C._current_autograd_node()
            if opened := kinks.open_form(op, fields, node.name() if node else "", read):
                value.at_kinks = self._value(op, *opened, value.dtype)
            return [value]
        whole = self._value(op, text, writer.inputs, "")
        return [
            self._value(op, f"{{0}}[{i}].to({{dtype}})", [whole], dtype_of(it))
            for i, it in enumerate(result)
            if it is not None
        ]

    def _state_one(
        self, op: Op, text: str | None, fields: _Keywords, result: Tensor, read: Any
    ) -> Value:
        if text == statements.AS_GIVEN:
            return operand(result.clone(), dtype_of(result))
        if text is None:
            return self._lacking(op, result)
        writer = Writer(read)
        return self._value(op, writer.fill(text, fields), writer.inputs, dtype_of(result))

    def _rewrite(self, op: Op, args: _Args, kwargs: _Keywords, result: Any) -> list[Value]:
        """Runs the op again in other ops, only to learn what it means."""
        rewrite = rewrite_of(op)
        parts: Any = NotImplemented
        if op not in self._rewriting:
            half, dtype = self._half, dtype_of(_tensors(result)[0])
            self._half = half or (dtype if is_wider("float32", dtype) else "")
            self._rewriting.append(op)
            try:
                with self:
                    if rewrite:
                        parts = rewrite(op, named_arguments(op, args, kwargs))
                    elif op.namespace == "prims":
                        parts = op.prim_impl(*args, **kwargs)
                    elif op in decomposition_table:
                        parts = decomposition_table[op](*args, **kwargs)
            except (RuntimeError, AssertionError, TypeError):
                parts = NotImplemented  # a decomposition may not take all that its op does
            finally:
                self._rewriting.pop()
                self._half = half
        results = [result] if torch.is_tensor(result) else result
        parts = [parts] if torch.is_tensor(parts) else () if parts is NotImplemented else parts
        return [
            self._fitted(parts[i], it)
            if i < len(parts) and torch.is_tensor(parts[i])
            else self._lacking(op, it)
            for i, it in enumerate(results)
            if torch.is_tensor(it)
        ]
