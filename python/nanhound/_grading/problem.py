"""The reference's file: its model, and the inputs for both models."""

from __future__ import annotations

import copy
from pathlib import Path

import torch

from .._recording.judging import NOTHING_TO_JUDGE
from .._verifying.arguments import Arguments, parameter_names
from .._verifying.modules import Pair
from .._verifying.runs import record
from .._verifying.verification import Options, Verification
from .._worker.server import describe
from . import files


class _WrongForm(ValueError):
    """The file runs, but is not in KernelBench's form."""


def find_device(name: str | None) -> tuple[str, str]:
    """Also returns its hardware. Raises LookupError if PyTorch does not have it."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    if name == "cpu":
        return name, name
    if (torch.device(name).index or 0) >= torch.cuda.device_count():
        raise LookupError(f"PyTorch {torch.__version__} has no device {name}")
    return name, torch.cuda.get_device_name(name)


class Problem:
    def __init__(self, path: Path, device: str, seed: int) -> None:
        """Raises for a reference that cannot be recorded, before any candidate is compiled."""
        self.device, self.seed = device, seed
        torch.set_grad_enabled(False)
        try:
            self._load(path)
        except _WrongForm:
            raise
        except BaseException as error:
            raise ValueError(f"the reference does not load: {describe(error)}") from None
        self.names = parameter_names(self.model)
        arguments = Arguments.of(self.inputs, {}, self.names)
        self.has_tensors = bool(arguments.tensors())
        meaning = record(self.model, arguments, Pair(self.model, self.model, {}), seed)
        results = [it for it in (meaning.outputs | meaning.written).values() if it.value]
        if not results:
            raise ValueError(NOTHING_TO_JUDGE)
        if own := sorted(meaning.written.keys() - arguments.tensors()):
            raise ValueError(f"the reference changes its own {own[0]} in a call, even in eval mode")
        self.elements = sum(it.own.numel() for it in results)

    def _load(self, path: Path) -> None:
        module = files.load(path, "_reference")
        for name in "Model", "get_inputs", "get_init_inputs":
            if not callable(getattr(module, name, None)):
                raise _WrongForm(f"the reference {path.name} defines no {name}")
        files.reseed(self.seed)
        self.init_inputs = list(module.get_init_inputs())
        own = copy.deepcopy(self.init_inputs)  # a constructor may change a list that it is given
        self.model = files.build(module.Model, own, self.device, self.seed)
        files.reseed(self.seed + 1)  # with the same seed an input could equal a weight
        inputs = module.get_inputs()
        if not isinstance(inputs, (list, tuple)):
            raise _WrongForm(f"get_inputs() returns a {type(inputs).__name__}, and not a list")
        self.inputs = tuple(files.moved(inputs, self.device))

    def check_formulas(self, contract: str) -> None:
        """Raises if no result could be judged, whatever the candidate returned."""
        options = Options(contract=contract, seed=self.seed)
        Verification(self.model, self.model, self.inputs, {}, options).run()
