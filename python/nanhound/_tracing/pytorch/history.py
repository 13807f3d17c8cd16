"""Keeps alive the values that an explanation may need, within a cap."""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Iterator
from typing import Any

from .ops import Op

_BYTES_OF_AN_OP = 2048
_MOST_ANCESTORS = 48


class Entry:
    """Ops, and the storages and copies that are held for their sake."""

    def __init__(self, queue: _Queue) -> None:
        self.ops: list[Op] = []
        self._queue = queue
        self._held: dict[int, Any] = {}
        self.size = 0

    def add_op(self, op: Op) -> None:
        op.holders += 1
        self.ops.append(op)
        self._charge(_BYTES_OF_AN_OP)

    def hold(self, data: Any, size: int) -> None:
        """Does nothing for what would not fit, or once the entry is dropped."""
        fits = self.size + size <= self._queue.cap
        if self.ops and data is not None and fits and id(data) not in self._held:
            self._held[id(data)] = data
            self._charge(size)

    def drop(self) -> list[Op]:
        ops, self.ops = self.ops, []
        self._held.clear()
        self._charge(-self.size)
        return ops

    def _charge(self, size: int) -> None:
        self.size += size
        self._queue.size += size


class _Queue:
    def __init__(self, cap: int) -> None:
        self.cap = cap
        self.size = 0
        self.entries: collections.deque[Entry] = collections.deque()

    def new_entry(self) -> Entry:
        self.entries.append(Entry(self))
        return self.entries[-1]


class History:
    """The latest ops, and in a queue of their own those around each birth of a bad value. A NaN
    spreads to every later op, and would otherwise push its own origin out. So would the Infs that
    masks bring to every step, and for that reason births of NaN have a third queue."""

    def __init__(self, cap: int, on_forgotten: Callable[[Op], None]) -> None:
        self.cap = cap
        # A healthy run fills only this queue, and pays for it in fresh pages at every step.
        self._recent = _Queue(cap // 2)
        self._births = _Queue(cap // 2)
        self._nan_births = _Queue(cap // 2)
        self._on_forgotten = on_forgotten

    def add(self, op: Op) -> Entry:
        entry = self._recent.new_entry()
        entry.add_op(op)
        return entry

    def keep_around(self, birth: Op) -> None:
        has_nan = any(it.witness and math.isnan(it.witness[1]) for it in birth.results)
        entry = (self._nan_births if has_nan else self._births).new_entry()
        for op in _ancestry(birth):
            entry.add_op(op)
            for view in (*op.operands, *op.results):
                content = view.content
                content.keeper = entry
                if content.undo:
                    entry.hold(content.undo(), len(content.overwritten))
                if not content.after or len(content.overwritten) < content.size:
                    entry.hold(content.storage(), content.size)

    def trim(self) -> None:
        room = self.cap
        for queue in (self._nan_births, self._births):
            self._shrink(queue, room // 2)
            room -= queue.size
        self._shrink(self._recent, min(room, self._recent.cap))

    def clear(self) -> None:
        for queue in (self._nan_births, self._births, self._recent):
            while queue.entries:
                queue.entries.pop().drop()

    def _shrink(self, queue: _Queue, cap: int) -> None:
        while queue.size > cap:
            for op in queue.entries.popleft().drop():
                op.holders -= 1
                if op.holders == 0:
                    op.forget()
                    self._on_forgotten(op)


def _ancestry(birth: Op) -> Iterator[Op]:
    """The op and those nearest before it."""
    found = {birth: None}
    queue = collections.deque(found)
    while queue:
        op = queue.popleft()
        yield op
        for view in op.operands:
            writer = view.content.writer[0] if view.content.writer else None
            if writer and writer.holders and writer not in found and len(found) < _MOST_ANCESTORS:
                found[writer] = None
                queue.append(writer)
