"""Saves a call that failed, with a script that repeats it."""

from __future__ import annotations

import pickle
import sys
from pathlib import Path
from typing import Any, NamedTuple

import torch

from .arguments import Arguments
from .trials import Subject

_SAVED = "arguments.pt"
SCRIPT = "repro.py"


class _Source(NamedTuple):
    """How the script comes by a function."""

    statement: str
    folder: str = ""  # that it must be able to import from


def _import_of(it: Any, alias: str) -> _Source | None:
    """Of a function or a class that a module has by its name."""
    module, name = (
        sys.modules.get(getattr(it, "__module__", None) or ""),
        getattr(it, "__name__", ""),
    )
    file = getattr(module, "__file__", None)
    if module is None or file is None or getattr(module, name, None) is not it:
        return None
    path = Path(file).resolve()
    dotted = path.stem if module.__name__ == "__main__" else module.__name__
    if not all(part.isidentifier() for part in dotted.split(".")):
        return None
    root = path.parents[dotted.count(".") + (path.stem == "__init__")]
    folder = "" if root.name.endswith("-packages") else str(root)
    return _Source(f"from {dotted} import {name}" + f" as {alias}" * (alias != name), folder)


def _source_of(function: Any, role: str, folder: Path) -> _Source | None:
    """A module is saved whole. Its class must then be in the script's own namespace, if it was in
    the program's."""
    if not isinstance(function, torch.nn.Module):
        return _import_of(function, role)
    source = _import_of(type(function), type(function).__name__)
    if source is None or not _saves(function, folder / f"{role}.pt"):
        return None
    load = f'{role} = torch.load(here / "{role}.pt", weights_only=False)'
    return source._replace(statement=f"{source.statement}\n{load}")


def _saves(it: Any, path: Path) -> bool:
    try:
        torch.save(it, path)
    except (pickle.PicklingError, AttributeError, TypeError, RuntimeError):
        path.unlink(missing_ok=True)
        return False
    return True


def save(folder: Path, subject: Subject, arguments: Arguments, seed: int) -> str:
    """Returns a line that says how to repeat the call."""
    if not _saves(arguments.split(), folder / _SAVED):
        return "no script was saved, since the arguments cannot be pickled"
    roles = {"kernel": subject.kernel, "reference": subject.reference}
    sources = {role: _source_of(it, role, folder) for role, it in roles.items()}
    folders = sorted({it.folder for it in sources.values() if it and it.folder})
    missing = [role for role, it in sources.items() if not it]
    options = {
        "contract": subject.contract,
        "overwrites": subject.overwrites,
        "fixed": subject.fixed,
        "seed": seed,
    }
    settings = "".join(f", {name}={it!r}" for name, it in options.items() if it)
    lines = [
        *["import sys"] * bool(folders),
        *("from pathlib import Path", "", "import nanhound", "import torch", ""),
        *(f"sys.path.insert(0, {it!r})" for it in folders),
        "here = Path(__file__).parent",
        *(it.statement if it else f"# Define {role} first." for role, it in sources.items()),
        f'args, kwargs = torch.load(here / "{_SAVED}", weights_only=False)',
        *["torch.set_grad_enabled(False)"] * (not torch.is_grad_enabled()),
        f"nanhound.verify(kernel, reference, args, kwargs{settings})",
    ]
    (folder / SCRIPT).write_text("\n".join(lines) + "\n", encoding="utf-8")
    if missing:
        names = " and ".join(missing)
        return f"to repeat it, define {names} in {folder / SCRIPT}, or before %run -i of that"
    return f"to repeat it: python {folder / SCRIPT}"
