"""A call of a primitive, as the rules that spell it see it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Callable, NamedTuple, Union

import jax.numpy as jnp

DTYPE = "{dtype}"


def is_inexact(dtype: Any) -> bool:
    return bool(jnp.issubdtype(dtype, jnp.inexact))


@dataclass
class Term:
    """An input. In an f-string it gives its field in the text of a value, such as {0}."""

    position: int
    aval: Any

    def __str__(self) -> str:
        return f"{{{self.position}}}"

    @property
    def shape(self) -> list[int]:
        return list(self.aval.shape)


class Call(NamedTuple):
    terms: Sequence[Term]
    params: dict[str, Any]
    results: Sequence[Any]  # their avals

    @property
    def shape(self) -> list[int]:
        return list(self.results[0].shape)

    def ints(self, name: str) -> list[int]:
        return ints(self.params[name])

    def converted(self, term: Term) -> str:
        """In the dtype of the result."""
        return str(term) if term.aval.dtype == self.results[0].dtype else f"{term}.to({DTYPE})"


# The text of the result, or of each result. It is empty for a form that nanhound lacks.
Texts = Union[str, list[str]]
Rule = Callable[[Call], Texts]


def ints(numbers: Iterable[Any]) -> list[int]:
    """JAX leaves NumPy's integers in some parameters, and those print with their type."""
    return [int(it) for it in numbers]


def listed(items: Iterable[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


def permuted(text: object, order: Iterable[int]) -> str:
    dims = ints(order)
    return str(text) if dims == sorted(dims) else f"{text}.permute({dims})"


def along(text: str, dim: int, rank: int) -> str:
    """A vector, as a tensor of that rank that runs along `dim`."""
    return f"{text}.reshape({[-1 if it == dim else 1 for it in range(rank)]})"
