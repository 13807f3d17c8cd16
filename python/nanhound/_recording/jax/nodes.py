"""The graph of primitives. JAX computes a part of it only when a branch depends on that part."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax

from ..values import Value
from .origins import Origin


@dataclass(eq=False)
class Node:
    """One result of a primitive, or an array that the reference did not compute."""

    value: Value
    inputs: Sequence[Node] = ()
    origin: Origin = Origin()
    compute: Callable[..., Any] | None = None  # from the numbers of the inputs
    numbers: Any = None  # as JAX has them; None until they are needed
    is_literal: bool = False  # a number in the program, perhaps cast or broadcast


def ancestors(last: Node, is_wanted: Callable[[Node], bool]) -> list[Node]:
    """The node and those that it reaches through wanted ones, each after its inputs."""
    ordered: dict[Node, None] = {}
    stack = [(last, iter(last.inputs))] if is_wanted(last) else []
    while stack:
        needed = next((it for it in stack[-1][1] if it not in ordered and is_wanted(it)), None)
        if needed:
            stack.append((needed, iter(needed.inputs)))
        else:
            ordered[stack.pop()[0]] = None
    return list(ordered)


def uncomputed(last: Node) -> list[Node]:
    return ancestors(last, lambda it: it.numbers is None)


def numbers_of(last: Node) -> Any:
    with jax.core.eval_context():
        for node in uncomputed(last):
            assert node.compute
            node.numbers = node.compute(*(it.numbers for it in node.inputs))
    return last.numbers
