"""Builds a model from a file in KernelBench's form, in the same way in both processes."""

from __future__ import annotations

import random
import sys
import types
from pathlib import Path
from typing import Any

import torch

from .._trees import rebuilt


def load(path: Path, name: str) -> types.ModuleType:
    """The file may import those beside it, and no bytecode is left there."""
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    sys.argv[:] = [str(path)]
    sys.path.append(str(path.parent))
    sys.dont_write_bytecode = True
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def reseed(seed: int) -> None:
    torch.manual_seed(seed)
    random.seed(seed)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(seed % 2**32)


def moved(tree: Any, device: Any) -> Any:
    return rebuilt(tree, "", lambda _, it: it.detach().to(device) if torch.is_tensor(it) else it)


def build(model_class: Any, init_inputs: Any, device: str, seed: int) -> Any:
    arguments = moved(init_inputs, device)
    reseed(seed)
    model = model_class(*arguments)
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"{type(model).__name__} is no torch.nn.Module")
    model.to(device)
    model.eval()
    return model
