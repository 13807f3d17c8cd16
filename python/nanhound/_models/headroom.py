"""How near each module's values come to the ends of a narrower dtype."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch

from .._frames import spell_line
from .._tracing.pytorch.dispatch import OpMode, run_whole
from .._tracing.pytorch.memory import is_followed
from .._tracing.pytorch.schemas import schema_of, tensors_in
from .._tracing.pytorch.sites import Site, Sites
from .._trees import leaves
from . import running
from .compiled import uncompiled
from .progress import Progress
from .reports import Report, Summary, counted, some_of, spell_module
from .running import Arguments, Tensor
from .tree import Column, Row

_DTYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "e4m3": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
}
_MOST_LISTED = 6
_Step = tuple[Site, str]  # an op of the model's code


@dataclass
class Margin:
    """Of the values that one module holds or computes itself. Below a margin of 1 one overflows."""

    name: str
    kind: str
    margin: float = math.inf
    largest: float = 0.0
    where: str = ""  # that is
    vanishing: float = 0.0  # of those that are not zero, the share that would be
    vanishing_gradients: float | None = None


@dataclass
class _Counts:
    vanishing: int = 0
    nonzero: int = 0


class Headroom(Report, list[Margin]):
    """A row for each module, the least margin first."""

    def __init__(self, rows: list[Margin], dtype: str) -> None:
        super().__init__(sorted(rows, key=lambda it: it.margin))
        self.dtype = dtype
        self._as_run = rows

    def summary(self) -> Summary:
        over = [it for it in self if it.margin < 1]
        if over:
            headline = f"in {self.dtype}, {counted(len(over), 'module')} would overflow"
        else:
            least = f"; the least margin is {self[0].margin:.3g}" if self else ""
            headline = f"in {self.dtype}, nothing would overflow on these arguments{least}"
        lines = [
            f"{spell_module(it.name, it.kind)}: margin {it.margin:.3g}, "
            f"with {it.largest:.3g} in {it.where}"
            for it in over or self[:3]
            if it.where
        ]
        lines = some_of(lines, _MOST_LISTED)
        for member, noun in ("vanishing", "values"), ("vanishing_gradients", "gradients"):
            worst = max(self, key=lambda it: getattr(it, member) or 0, default=None)
            if worst and (share := getattr(worst, member)):
                module = spell_module(worst.name, worst.kind)
                lines.append(f"{100 * share:.2g}% of the {noun} in {module} would become 0")
        return Summary(headline, lines, "bad" if over else "good")

    def record(self) -> dict[str, Any]:
        return {"dtype": self.dtype, "modules": list(map(dataclasses.asdict, self))}

    def table(self) -> tuple[list[Column], list[Row]]:
        caption = "The margin of each module, in the order run. Below the dashed line it overflows"
        columns = [Column("margin", ".3g", caption, 1), Column("largest", ".3g")]
        columns += [Column("values to 0", ".1%"), Column("gradients to 0", ".1%")]
        rows = [
            Row(
                it.name,
                it.kind,
                [it.margin, it.largest, it.vanishing or None, it.vanishing_gradients or None],
                *(("bad", "overflows") if it.margin < 1 else ()),
            )
            for it in self._as_run
        ]
        return columns, rows


class _Results(OpMode):
    """Hands on each float that an op computes."""

    def __init__(self, model: Any, take: Callable[[_Step, Tensor], None]) -> None:
        super().__init__()
        self._sites, self._take = Sites(model), take

    def run(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        schema = schema_of(func)
        site = self._sites.here(schema.name)
        returned = run_whole(func, args, kwargs)
        if not schema.is_ignored and "empty" not in schema.stem:
            for it in tensors_in(returned):
                if is_followed(it) and it.is_floating_point():
                    self._take((site, schema.name), it)
        return returned


def _run(model: Any, arguments: Arguments, casts: dict[Any, Any], take: Any) -> list[Any]:
    """Returns the arguments as the model got them."""
    with running.standing_in(model, lambda _, it: running.cast(it, casts)):
        args, kwargs = running.fresh(arguments, casts)
        given = [it for _, it in leaves((args, kwargs), "") if running.is_float(it)]
        sources = [it for it in (*model.parameters(), *given) if it.requires_grad]
        with _Results(model, take):
            loss = running.loss_of(model(*args, **kwargs))
            if loss is not None and loss.requires_grad and sources:
                torch.autograd.grad(loss, sources, allow_unused=True)
    return given


class _Measures:
    def __init__(self, model: Any, dtype: Any) -> None:
        self._names = {it: name for name, it in model.named_modules()}
        self._model, self._format = model, torch.finfo(dtype)
        self._to_zero = self._format.smallest_normal * self._format.eps / 2
        self._rows: dict[Any, Margin] = {}
        self._counts: dict[tuple[Any, bool], _Counts] = {}

    def add(self, module: Any, tensor: Tensor, where: str, is_gradient: bool = False) -> None:
        """A mask's value is its dtype's least, and would be that of the narrower one."""
        module = module if module in self._names else self._model
        row = self._rows.setdefault(module, Margin(self._names[module], type(module).__name__))
        if tensor.numel() == 0:
            return
        values = tensor.detach().to(torch.promote_types(tensor.dtype, torch.float32))
        sizes = values.masked_fill(running.is_masked(values, tensor.dtype), 0).abs_()
        largest = sizes.nan_to_num_(0, math.inf).max().item()
        if largest > row.largest:
            row.margin, row.largest, row.where = self._format.max / largest, largest, where
        counts = self._counts.setdefault((module, is_gradient), _Counts())
        nonzero = int(sizes.count_nonzero())
        counts.nonzero += nonzero
        counts.vanishing += nonzero - int((sizes > self._to_zero).count_nonzero())
        share = counts.vanishing / max(counts.nonzero, 1)
        setattr(row, "vanishing_gradients" if is_gradient else "vanishing", share)

    def add_result(self, step: _Step, tensor: Tensor) -> None:
        site, op = step
        is_gradient = site.phase == "backward"
        place = f" at {spell_line(site.lines.innermost)}" if site.lines.innermost else ""
        where = f"{op}{', for the gradient' * is_gradient}{place}"
        self.add(site.module, tensor, where, is_gradient)

    def rows(self) -> list[Margin]:
        for module in self._names:
            for name, it in (*module._parameters.items(), *module._buffers.items()):
                if running.is_float(it):
                    self.add(module, it, f"its {name}")
        return list(self._rows.values())


def _name_of(dtype: Any) -> str:
    spellings = {key: name for name, it in _DTYPES.items() for key in (name, it, str(it)[6:])}
    if dtype not in spellings:
        raise ValueError(f"dtype is one of {', '.join(_DTYPES)}, not {dtype!r}")
    return spellings[dtype]


def measure_headroom(model: Any, arguments: Arguments, dtype: Any) -> Headroom:
    """A step that the model keeps in f32 would stay there. A run in bf16, which has the range of
    f32, tells those steps from the others, and a model in f32 then gives the exact values."""
    name, own = _name_of(dtype), running.dtype_of(model)
    measures = _Measures(model, _DTYPES[name])
    is_narrow: dict[_Step, bool] = {}
    is_wide_model = own is None or own.itemsize > 2
    to_bf16 = dict.fromkeys((torch.float16, torch.float32, torch.float64), torch.bfloat16)

    def in_bf16(step: _Step, tensor: Tensor) -> None:
        progress.advance()
        is_narrow[step] = is_narrow.get(step) or tensor.element_size() <= 2
        if tensor.element_size() <= 2 and (step[1] == "_to_copy" or not is_wide_model):
            measures.add_result(step, tensor)

    def in_f32(step: _Step, tensor: Tensor) -> None:
        progress.advance()
        if is_narrow.get(step, True):
            measures.add_result(step, tensor)

    with uncompiled(model), Progress("results measured") as progress:
        if is_wide_model:
            # If it cannot run in bf16, the steps after that all count.
            with suppress(RuntimeError):
                _run(model, arguments, to_bf16, in_bf16)
            given = _run(model, arguments, {}, in_f32)
        else:
            given = _run(model, arguments, {torch.float16: torch.bfloat16}, in_bf16)
    for it in given:
        measures.add(model, it, "an argument")
    return Headroom(measures.rows(), name)
