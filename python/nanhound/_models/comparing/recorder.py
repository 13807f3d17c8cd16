"""A recorder that goes on past what no formula can say, since other modules can still be judged."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._recording.pytorch.mutation import written_tensors
from ..._recording.pytorch.recorder import Recorder, Unrecordable
from ..._tracing.pytorch.memory import is_followed
from ..._tracing.pytorch.schemas import tensors_in
from ..running import Tensor


class LenientRecorder(Recorder):
    def __init__(self, give_up: Callable[[str], None], note: Callable[[Tensor], None]) -> None:
        """`note` sees each result that the reference's own ops compute."""
        super().__init__()
        self._tell, self._note = give_up, note
        self._depth = 0

    def give_up(self, reason: str) -> None:
        self._tell(reason)
        if self._depth:
            raise Unrecordable(reason)

    def __torch_dispatch__(self, op: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        self._depth += 1
        try:
            result = super().__torch_dispatch__(op, types, args, kwargs)
        except Unrecordable:
            result = self._run_unrecorded(op, args, kwargs or {})
        finally:
            self._depth -= 1
        for it in () if self._depth or op.is_view else filter(is_followed, tensors_in(result)):
            self._note(it)
        return result

    def _run_unrecorded(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        targets = list(filter(is_followed, written_tensors(op, args, kwargs)))
        for it in targets:
            self.memory.prepare_write(it)
        result = op(*args, **kwargs)
        for it in filter(is_followed, tensors_in(result)):
            self.memory.define(it, self._lacking(op, it))
        for it in targets:
            self.memory.write(it, self._lacking(op, it))
        return result
