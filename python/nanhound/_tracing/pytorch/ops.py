"""One recorded op."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ..._error import Place
from ..feeds import Marks
from ..trace import Array, Formula, Gone, Origin, Spot
from .formulas import formula_of, only_moves
from .memory import View
from .schemas import Schema, tensors_in
from .sites import Site, Sites

_LONGEST_OUTLINE = 4000
_TYPED = ("zero", "zeros", "ones", "fill", "full", "scalar_tensor", "eye", "arange", "linspace")


class Op:
    def __init__(
        self, number: int, func: Any, schema: Schema, arguments: list[Any], site: Site, sites: Sites
    ) -> None:
        """`arguments` has a View for each tensor that is followed, else NotImplemented."""
        self.number = number
        self.name = schema.name
        self.schema = schema
        self.site = site
        self.operands = [
            view for k, it in enumerate(arguments) if k not in schema.unread for view in _views(it)
        ]
        self.results: list[View] = []  # what it wrote in place, and then what it made
        self.made_count = 0
        self.made_at: Sequence[int] = ()  # where those stand in the tuple that it returned
        self.has_true_zeros = False  # its result of zeros is known to need no alarm
        self.is_source = not self.operands
        self.holders = 0
        self.outline_length = 0  # of the line of ops with bad results that ends here
        self.is_scaled = False  # it ran in a backward pass whose loss a GradScaler had scaled
        self._reads_unfollowed = any(it is NotImplemented for it in arguments[:1])
        self._func = func
        self._arguments: list[Any] | None = arguments
        self._sites = sites

    def place(self) -> Place:
        return self._sites.place(self.site)

    def forget(self) -> None:
        """An op with a bad result stays as an outline, which still leads to its operands, unless
        nothing is left to ask about it."""
        self._arguments = None
        is_open = any(it.content.is_open_question() for it in self.results)
        if not (is_open and 0 < self.outline_length < _LONGEST_OUTLINE):
            self.operands = []

    @property
    def is_uninitialised(self) -> bool:
        return "empty" in self.schema.stem.split("_")

    def origin(self, is_unaccounted: bool) -> Origin | None:
        """None for an op that computed its result. A NaN or an Inf is unaccounted for if the result
        had none when the op ended."""
        if self.is_uninitialised:
            remark = f"uninitialised memory from {self.name}, which no watched op has written"
            return Origin("empty", remark, self)
        if is_unaccounted:
            remark = "written out of the watch's sight, as by another rank or a custom kernel"
            return Origin("unseen", f"{remark}, after {self.name}", self)
        if self.schema.stem == "lift_fresh":
            if self.results[0].shape:
                return Origin("data", "data from outside PyTorch", self)
            return Origin("number", "a number from Python", self, is_typed=True)
        if self.is_source and self._reads_unfollowed:
            remark = f"made by {self.name} from a complex, sparse or other unfollowed tensor"
            return Origin(self.name, remark, self)
        if self.is_source:
            stem = self.schema.stem.removeprefix("new_").removesuffix("_like")
            return Origin(self.name, f"made by {self.name}", self, is_typed=stem in _TYPED)
        return None

    def plain_arguments(self) -> list[Any]:
        """As the op's simplest form would take them, with no out= and no lists. Raises Gone."""
        if self._arguments is None:
            raise Gone
        arguments = [it for k, it in enumerate(self._arguments) if k not in self.schema.outs]
        if self.schema.is_for_each:
            return [it[0] if isinstance(it, list) and it else it for it in arguments]
        return arguments

    def main_results(self) -> list[View]:
        """Of the tensors that an op makes, the later ones serve its gradient or are statistics."""
        return [self.results[-self.made_count]] if self.made_count else self.results

    def statistics(self) -> list[View]:
        """The running mean and variance that a batch norm has updated."""
        return self.results[: -self.made_count] if "batch_norm" in self.schema.stem else []

    def formula(self, result: int, index: int) -> Formula | Spot | Origin | None:
        arguments = self.plain_arguments()
        if only_moves(self.schema.stem, arguments):
            return self._moved_from(result, index)
        number = result - (len(self.results) - self.made_count if self.made_count else 0)
        if number < 0:
            return None
        number = self.made_at[number] if number < len(self.made_at) else number
        return formula_of(self.schema.stem, arguments, self.results[result], number, index)

    def _moved_from(self, result: int, index: int) -> Spot | Origin | None:
        marks = Marks()
        moved = self._rerun(result, lambda view: torch.from_numpy(marks.of(view)))
        if moved is None:
            return None
        filled = Origin(self.name, f"filled in by {self.name}", self, is_typed=True)
        return marks.find(moved[index]) or filled

    def rerun_wide(self, result: int) -> Array | None:
        def widen(view: View) -> Any:
            if view.is_suspect_zero:
                return torch.ones(view.shape, dtype=torch.float64, device="cpu")
            return view.tensor().to("cpu", torch.float64, copy=True)

        try:
            return self._rerun(result, widen)
        except Gone:
            return None

    def _rerun(self, result: int, stand_in: Callable[[View], Any]) -> Array | None:
        """Runs the op on the host, on copies."""
        if self._arguments is None or not self.schema.is_repeatable(self._arguments):
            return None

        def convert(it: Any) -> Any:
            if isinstance(it, View):
                return stand_in(it) if it.is_float else it.tensor().to("cpu", copy=True)
            if isinstance(it, torch.dtype) and it.is_floating_point:
                return torch.float64
            if isinstance(it, torch.device):
                return torch.device("cpu")
            return [convert(item) for item in it] if isinstance(it, list) else it

        arguments = convert(self._arguments)
        try:
            returned = self.schema.call(self._func, arguments)
        except (RuntimeError, TypeError, IndexError):  # it has no kernel for f64, or for the host
            return None
        targets = self.schema.targets(arguments)
        made = [it for it in tensors_in(returned) if not any(it is other for other in targets)]
        floats = [it for it in (*targets, *made) if it.is_floating_point()]
        if result >= len(floats) or tuple(floats[result].shape) != self.results[result].shape:
            return None
        return floats[result].double().reshape(-1).numpy()


def _views(argument: Any) -> list[View]:
    items = argument if isinstance(argument, list) else [argument]
    return [it for it in items if isinstance(it, View)]
