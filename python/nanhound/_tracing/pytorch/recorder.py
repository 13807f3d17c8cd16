"""Records each op for a watch. It changes no argument."""

from __future__ import annotations

import itertools
import math
import threading
import warnings
import weakref
from collections.abc import Callable
from typing import Any, Protocol

import torch

from .dispatch import OpMode, run_whole
from .history import History
from .memory import Extent, Memory, View, bytes_of, is_finite, is_followed, measure
from .ops import Op
from .overwriting import is_worth_copying
from .schemas import Schema, schema_of, tensors_in
from .sites import Site, Sites

_SMALL_INPUT_BYTES = 1 << 20


class Listener(Protocol):
    def before(self, op: Op) -> None: ...

    def after(self, op: Op) -> None: ...

    def forgotten(self, op: Op) -> None: ...


class _Pending:
    """An op that is about to run."""

    def __init__(self, op: Op, targets: list[Any]) -> None:
        self.op = op
        self.targets = targets
        self.copies: list[Any] = []


class Recorder(OpMode):
    def __init__(self, sites: Sites, history_bytes: int, listener: Listener) -> None:
        super().__init__()
        self.memory = Memory(sites.describe)
        self.history = History(history_bytes, listener.forgotten)
        self._sites = sites
        self._listener = listener
        self._numbers = itertools.count()
        self._lock = threading.RLock()  # each device's backward pass has a thread of its own

    def run(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        with self._lock:
            pending = self._guarded(self._begin_all, func, args, kwargs)
            for it in pending:
                self._listener.before(it.op)
        returned = run_whole(func, args, kwargs)
        with self._lock:
            if pending and self._guarded(self._finish_all, func, pending, returned):
                for it in pending:
                    self._listener.after(it.op)
        return returned

    def _guarded(
        self, record: Callable[..., list[_Pending]], func: Any, *args: Any
    ) -> list[_Pending]:
        """A failure to record, as for want of memory, must not end the run that is watched."""
        try:
            return record(func, *args)
        except Exception as trouble:
            message = f"nanhound.watch could not record {func}: {trouble!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
            return []

    def _begin_all(self, func: Any, args: Any, kwargs: dict[str, Any]) -> list[_Pending]:
        schema = schema_of(func)
        site = self._sites.here(schema.name)
        if schema.is_ignored:
            return []
        calls = _calls(schema, schema.bind(args, kwargs))
        pending = [self._begin(func, schema, arguments, site) for arguments in calls]
        self._copy_targets(pending)
        return pending

    def _finish_all(self, func: Any, pending: list[_Pending], returned: Any) -> list[_Pending]:
        is_split = schema_of(func).is_for_each and isinstance(returned, (list, tuple))
        for k, it in enumerate(pending):
            self._finish(it, returned[k] if is_split else returned)
        self.history.trim()
        return pending

    def _begin(self, func: Any, schema: Schema, arguments: list[Any], site: Site) -> _Pending:
        op = Op(next(self._numbers), func, schema, self._viewed(arguments), site, self._sites)
        return _Pending(op, [it for it in schema.targets(arguments) if _is_measured(it)])

    def _viewed(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return self.memory.read(value) if is_followed(value) else NotImplemented
        return [self._viewed(it) for it in value] if isinstance(value, (list, tuple)) else value

    def _copy_targets(self, pending: list[_Pending]) -> None:
        room = self.history.cap // 2
        for it in pending:
            for target in it.targets:
                view = self.memory.read(target)
                span = view.span()
                if len(span) > room or not is_worth_copying(it.op, view):
                    continue
                room -= len(span)
                it.copies.append(bytes_of(target.untyped_storage(), span).clone())
                view.content.undo = weakref.ref(it.copies[-1])
                if view.content.keeper:
                    view.content.keeper.hold(it.copies[-1], len(span))

    def _finish(self, pending: _Pending, returned: Any) -> None:
        op = pending.op
        storages = [view.content.storage() for view in op.operands]
        known = {id(it) for it in storages} | {id(it.untyped_storage()) for it in pending.targets}
        made = [
            it
            for it in tensors_in(returned)
            if _is_measured(it) and id(it.untyped_storage()) not in known
        ]
        if not pending.targets and not made:
            return
        op.results = [*map(self.memory.overwrite, pending.targets), *map(self.memory.create, made)]
        op.made_count = len(made)
        if isinstance(returned, tuple):
            op.made_at = [k for k, it in enumerate(returned) if any(it is own for own in made)]
        entry = self.history.add(op)
        for copy in pending.copies:
            entry.hold(copy, len(copy))
        for tensor in made:
            entry.hold(tensor.untyped_storage(), tensor.untyped_storage().nbytes())
        for view, storage in zip(op.operands, storages):
            is_small_input = not view.content.writer and view.content.size <= _SMALL_INPUT_BYTES
            if is_small_input or not view.is_float:
                entry.hold(storage, view.content.size)
        is_birth = False
        for number, tensor in enumerate((*pending.targets, *made)):
            op.results[number].content.writer = (op, number)
            if not op.is_uninitialised:
                is_birth |= _note_result(op, op.results[number], tensor)
        if is_birth and not op.is_source:
            self.history.keep_around(op)


def _is_measured(tensor: Any) -> bool:
    return is_followed(tensor) and bool(tensor.is_floating_point())


def _calls(schema: Schema, arguments: list[Any]) -> list[list[Any]]:
    """A for-each op is recorded as one op for each tensor of its first list."""
    if not schema.is_for_each:
        return [arguments]
    count = len(arguments[0])

    def part(name: str, it: Any, k: int) -> Any:
        if name == "scalars" and isinstance(it, torch.Tensor):
            return [it[k].item()]
        return [it[k]] if isinstance(it, (list, tuple)) and len(it) == count else it

    return [[part(name, it, k) for name, it in zip(schema.names, arguments)] for k in range(count)]


def _note_result(op: Op, result: View, tensor: Any) -> bool:
    """Measures a result. Returns whether it is bad in a way that no operand is known to be."""
    content = result.content
    extent = measure(tensor)
    if result.covers_storage():
        content.extent = extent
    elif content.before and content.before.extent:
        content.extent = _joined(extent, content.before.extent)
    is_zero = extent == (0, 0) and result.covers_storage()
    if is_finite(extent) and not is_zero:
        return False
    sources = [view.content for view in op.operands if view.is_float]
    if is_zero:
        alike = [it for it in sources if it.extent == (0, 0)]
        origins = [it.zero_origin for it in alike if it.zero_origin]
        is_plain = alike or op.is_source or any(0 in view.shape for view in op.operands)
        content.zero_origin = origins[0] if origins else None if is_plain else op
        if content.zero_origin is None:
            return False
    else:
        result.find_witness(tensor, extent)
        alike = [it for it in sources if it.extent and _is_as_bad(it.extent, extent)]
    lengths = [it.writer[0].outline_length for it in alike if it.writer]
    op.outline_length = 1 + max(lengths, default=0)
    content.is_excused = any(it.is_excused for it in sources)
    content.is_mask = bool(alike) and extent[1] < math.inf and all(it.is_mask for it in alike)
    return not alike and not content.is_excused


def _joined(a: Extent, b: Extent) -> Extent:
    if math.isnan(a[0]) or math.isnan(b[0]):
        return (math.nan, math.nan)
    return (min(a[0], b[0]), max(a[1], b[1]))


def _is_as_bad(operand: Extent, result: Extent) -> bool:
    """A mask's -inf does not account for a +inf."""
    if math.isnan(result[0]):
        return math.isnan(operand[0])
    return not is_finite(operand) and (result[1] < math.inf or operand[1] == math.inf)
