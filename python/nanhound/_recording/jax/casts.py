"""Tells the casts up that JAX makes inside a function from those that the user asks for.

jnp.var of bf16 casts up to f32 and back. The user has not written that, and so does not demand it.
A function that returns the wide dtype, such as astype or sum with dtype=, has no cast back.
"""

from __future__ import annotations

from ..values import is_wider
from .nodes import Node, ancestors


def note_cast(cast: Node) -> None:
    """If it casts back to a half dtype, the wide steps of the same call may round to that.

    A sum stays wide. One inside a mean may pass the range of f16, and any result would then pass.
    """
    half = cast.value.dtype
    if not is_wider("float32", half):
        return

    def is_inside(node: Node) -> bool:
        return node.origin == cast.origin and is_wider(node.value.dtype, half)

    for node in ancestors(cast.inputs[0], is_inside):
        reads_half = any(half in (it.value.dtype, it.value.rounds_to) for it in node.inputs)
        if reads_half and node.value.op != "reduce_sum":
            node.value.rounds_to = half
