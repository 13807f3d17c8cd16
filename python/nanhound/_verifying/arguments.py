"""The arguments of a call, with a name for each tensor among them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch

from .._trees import leaves, rebuilt

Tensor = Any
Tensors = dict[str, Tensor]


def parameter_names(function: Callable[..., Any]) -> list[str]:
    """Of those that can be given by position. A function in C may have no signature."""
    function = getattr(function, "_orig_mod", function)
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):
        return []
    return [it.name for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD]


@dataclass(frozen=True)
class Arguments:
    by_name: dict[str, Any]
    positional: int  # so many of the first

    @staticmethod
    def of(args: tuple[Any, ...], kwargs: dict[str, Any], names: list[str]) -> Arguments:
        names = [*names, *(f"args[{i}]" for i in range(len(names), len(args)))]
        if twice := set(names[: len(args)]).intersection(kwargs):
            raise TypeError(f"{min(twice)} is in both args and kwargs")
        return Arguments(dict(zip(names, args)) | kwargs, len(args))

    def split(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        items = list(self.by_name.items())
        return tuple(it for _, it in items[: self.positional]), dict(items[self.positional :])

    def tensors(self, of: Iterable[str] | None = None) -> Tensors:
        """Of all arguments, or of some. One that is passed twice has its first name."""
        first: dict[int, tuple[str, Tensor]] = {}
        for name, argument in self.by_name.items():
            for path, it in leaves(argument, name):
                if torch.is_tensor(it):
                    first.setdefault(id(it), (path, it))
        if of is None:
            return dict(first.values())
        chosen = (it for name in of for _, it in leaves(self.by_name[name], name))
        return dict(first[id(it)] for it in chosen if torch.is_tensor(it))

    def replaced(self, changes: dict[str, Any]) -> Arguments:
        """A tensor that is passed twice stays one."""
        old = self.tensors()
        new = {id(old[name]): it for name, it in changes.items() if name in old}
        by_name = {
            name: rebuilt(argument, name, lambda path, it: changes.get(path, new.get(id(it), it)))
            for name, argument in self.by_name.items()
        }
        return Arguments(by_name, self.positional)

    def select(self, choices: Any, option: str, other_names: list[str]) -> list[str]:
        """The arguments that an option names, by position or by their names in either function."""
        names = list(self.by_name)
        known: dict[Any, str] = dict(zip(other_names[: self.positional], names))
        known |= dict(enumerate(names[: self.positional])) | dict(zip(names, names))
        chosen = [choices] if isinstance(choices, (str, int)) else list(choices)
        for it in chosen:
            if not isinstance(it, (str, int)) or it not in known:
                what = "a tensor" if torch.is_tensor(it) else repr(it)
                raise ValueError(
                    f"{option} has {what}, and takes positions or names among {', '.join(names)}"
                )
        return [known[it] for it in chosen]
