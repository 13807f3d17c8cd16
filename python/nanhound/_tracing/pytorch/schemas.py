"""What an op's schema says about it. Fused optimisers write without bumping a tensor's version, so
the schema is the one sure way to find writes."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

# These update their running statistics, and do not declare it.
_BATCH_NORMS = ("native_batch_norm", "cudnn_batch_norm", "miopen_batch_norm")
# Collectives finish later, so what they write is not there to be measured.
_UNFOLLOWED = ("profiler", "c10d", "_c10d_functional", "prim")
_OVERWRITERS = ("zero", "fill", "normal", "uniform", "bernoulli", "exponential", "random")


@dataclass(frozen=True)
class Schema:
    name: str  # as the user would know it, such as "add_" or "_foreach_add_"
    stem: str  # what it computes: "add"
    names: tuple[str, ...]
    defaults: tuple[Any, ...]
    keyword_only: int  # the position of the first such argument
    written: tuple[int, ...]
    unread: tuple[int, ...]  # arguments whose values do not matter
    outs: tuple[int, ...]
    is_ignored: bool  # it computes nothing
    is_for_each: bool  # it stands for one op on each tensor of its lists
    is_random: bool

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """Every argument, in the schema's order."""
        rest = zip(self.names[len(args) :], self.defaults[len(args) :])
        return [*args, *(kwargs.get(name, default) for name, default in rest)]

    def call(self, func: Any, arguments: list[Any]) -> Any:
        keywords = zip(self.names[self.keyword_only :], arguments[self.keyword_only :])
        return func(*arguments[: self.keyword_only], **dict(keywords))

    def is_repeatable(self, arguments: list[Any]) -> bool:
        """Only PyTorch's own ops are known to have no other effect than drawing random numbers."""
        has_no_dropout = "dropout_p" in self.names and not arguments[self.names.index("dropout_p")]
        return bool(self.stem) and (has_no_dropout or not self.is_random)

    def targets(self, arguments: list[Any]) -> list[Any]:
        if self.name in _BATCH_NORMS and not arguments[self.names.index("training")]:
            return []
        return list(tensors_in([arguments[k] for k in self.written]))


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from tensors_in(item)


@functools.cache
def schema_of(func: Any) -> Schema:
    namespace, _, name = func._schema.name.partition("::")
    arguments = func._schema.arguments
    stem = name.removeprefix("_foreach_").removesuffix("_") if namespace == "aten" else ""
    written = [
        k
        for k, it in enumerate(arguments)
        if (it.alias_info and it.alias_info.is_write)
        or (name in _BATCH_NORMS and it.name.startswith("running_"))
    ]
    outs = tuple(k for k in written if arguments[k].kwarg_only)
    is_shaped_like = stem.endswith("_like") or stem.startswith("new_")
    ignores_first = is_shaped_like or stem in ("copy", "lift_fresh") or stem in _OVERWRITERS
    changes_view = torch.Tag.inplace_view in func.tags or name == "record_stream"
    is_view = (func.is_view and stem != "lift_fresh") or stem == "_unsafe_view"
    return Schema(
        name=name if namespace == "aten" else f"{namespace}.{name}",
        stem=stem,
        names=tuple(it.name for it in arguments),
        defaults=tuple(it.default_value for it in arguments),
        keyword_only=sum(not it.kwarg_only for it in arguments),
        written=tuple(written),
        unread=(0, *outs) if ignores_first else outs,
        outs=outs,
        is_ignored=is_view or changes_view or namespace in _UNFOLLOWED,
        is_for_each=name.startswith(("_foreach_", "_fused_ad", "_fused_sgd", "_amp_foreach_")),
        is_random=torch.Tag.nondeterministic_seeded in func.tags,
    )
