"""Tensors inside tuples, lists and dicts."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any


def leaves(tree: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Each with its name, such as result[0]['loss']. Tuples and lists give the same names."""
    if isinstance(tree, Mapping):
        parts = [(f"[{key!r}]", it) for key, it in tree.items()]
    elif isinstance(tree, (tuple, list)):
        parts = [(f"[{i}]", it) for i, it in enumerate(tree)]
    elif dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        parts = [(f".{it.name}", getattr(tree, it.name)) for it in dataclasses.fields(tree)]
    else:
        yield name, tree
        return
    for suffix, part in parts:
        yield from leaves(part, name + suffix)


def rebuilt(tree: Any, name: str, change: Callable[[str, Any], Any]) -> Any:
    """A copy in which `change` has replaced each leaf."""
    if isinstance(tree, Mapping):
        parts = {key: rebuilt(it, f"{name}[{key!r}]", change) for key, it in tree.items()}
        if not isinstance(tree, dict):
            return type(tree)(parts)  # type: ignore[call-arg]
        mapping = copy.copy(tree)
        for key, it in parts.items():
            mapping[key] = it
        return mapping
    if isinstance(tree, (tuple, list)):
        items = [rebuilt(it, f"{name}[{i}]", change) for i, it in enumerate(tree)]
        return getattr(type(tree), "_make", type(tree))(items)
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        names = [it.name for it in dataclasses.fields(tree) if it.init]
        fields = {it: rebuilt(getattr(tree, it), f"{name}.{it}", change) for it in names}
        return dataclasses.replace(tree, **fields)
    return change(name, tree)
