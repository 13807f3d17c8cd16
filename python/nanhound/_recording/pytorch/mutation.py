"""What an op writes to, and the op that returns the same without writing."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch._decomp import decomposition_table

from .memory import Tensor
from .statements import Op, named_arguments


def _is_written(argument: Any) -> bool:
    return argument.alias_info is not None and bool(argument.alias_info.is_write)


@functools.cache
def written_names(op: Op) -> tuple[str, ...]:
    return tuple(it.name for it in op._schema.arguments if _is_written(it))


def written_tensors(op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Tensor]:
    named = named_arguments(op, args, kwargs)
    lists = (
        it if isinstance(it, (list, tuple)) else [it] for it in map(named.get, written_names(op))
    )
    return [it for tensors in lists for it in tensors if it is not None]


def _signature(op: Op) -> list[tuple[str, str]]:
    """A factory has settings that its form with out= takes from that tensor."""
    of_out = ("dtype", "layout", "device", "pin_memory")
    return [
        (it.name, str(it.type))
        for it in op._schema.arguments
        if not it.is_out and not (it.kwarg_only and it.name in of_out)
    ]


@functools.cache
def functional_form(op: Op) -> Op | None:
    name = op.overloadpacket.__name__
    name = "__" + name[3:] if name.startswith("__i") else name.removesuffix("_")
    packet = getattr(getattr(torch.ops, op.namespace), name, None)
    forms = (getattr(packet, it) for it in packet.overloads()) if packet else ()
    return next(
        (it for it in forms if not written_names(it) and _signature(it) == _signature(op)), None
    )


def _leaky(x: Tensor, noise: Tensor, lower: float = 1 / 8, upper: float = 1 / 3, *_: Any) -> Tensor:
    return torch.nn.functional.leaky_relu(x, (lower + upper) / 2)


def in_pieces(op: Op) -> Any:
    """A function that may stand for the op, writes and all, or None. Outside training, rrelu
    writes no noise."""
    if op is torch.ops.aten.rrelu_with_noise.default:
        return _leaky
    if op is torch.ops.aten.rrelu_with_noise_.default:
        return lambda x, *others: x.copy_(_leaky(x, *others))
    return decomposition_table.get(op)
