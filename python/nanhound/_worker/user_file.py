"""python:FILE, the user's own functions."""

from __future__ import annotations

import importlib.util
import inspect
import os
import symtable
import sys
import types
from pathlib import Path

from .._kernel import Declaration, declared
from .calls import Array, Call, Function, Unavailable
from .complex_calls import promoted
from .framework import NAMES, Framework, load_framework


class UserFile:
    def __init__(self, name: str) -> None:
        module, assigned = _execute(Path(name))
        self.contract = _setting(module, "CONTRACT", "")
        self.device = _setting(module, "DEVICE", "cpu")
        self.kernels = _kernels_by_name()
        self.functions: dict[str, Function] = {
            name: value
            for name, value in vars(module).items()
            if name in assigned
            and callable(value)
            and name not in self.kernels
            and all(value is not it.function and value is not it.reference for it in declared)
        }
        devices = {self.device, *(kernel.device or self.device for kernel in declared)}
        imported = (name for name in ("torch", "tensorflow") if name in sys.modules)
        framework = _setting(module, "FRAMEWORK", next(imported, "numpy"))
        self.frameworks = {device: load_framework(framework, device) for device in devices}
        self.framework = self.frameworks[self.device]
        for name, kernel in self.kernels.items():
            if kernel.reference is not None:
                kernel.texts["formula"] = _formula_of(name, kernel, kernel.device or self.device)

    def framework_of(self, call: Call) -> Framework:
        device = self.kernels[call.name].device if call.is_declared else None
        return self.frameworks[device or self.device]

    def writes_out(self, call: Call) -> bool:
        signature = _signature(self.kernels[call.name].function)
        return signature is not None and "out" in list(signature.parameters)[len(call.operands) :]

    def run(self, call: Call, operands: list[Array]) -> Array:
        if call.is_declared:
            return self.kernels[call.name].function(*operands)
        function = self.functions[call.name]
        if call.is_on_pairs:
            operands = promoted(call, self.framework, operands)
        else:
            operands = self.framework.promote(call, operands)
        positional, keywords = self.framework.bind(call, operands)
        if signature := _signature(function):
            try:
                signature.bind(*positional, **keywords)
            except TypeError as error:
                raise NotImplementedError(f"{call.name}{signature}: {error}") from None
        return call.pick(function(*positional, **keywords))


def _execute(path: Path) -> tuple[types.ModuleType, set[str]]:
    """Also returns the names that the file binds itself: `from math import exp` offers no op."""
    try:
        source = importlib.util.decode_source(path.read_bytes())
    except OSError as error:
        reason = (
            f"cannot read {path}: {error.strerror}; name a Python file, as in python:kernels.py"
        )
        raise Unavailable(reason) from error
    path = path.resolve()
    name = path.stem if path.stem not in sys.modules and path.stem not in NAMES else "_kernels"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = str(path)
    sys.argv[:] = [str(path)]
    sys.path.insert(0, str(path.parent))
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    symbols = symtable.symtable(source, str(path), "exec").get_symbols()
    return module, {symbol.get_name() for symbol in symbols if symbol.is_assigned()}


def _setting(module: types.ModuleType, name: str, default: str) -> str:
    """A device of PyTorch's counts as its name."""
    return str(getattr(module, name, default))


def _kernels_by_name() -> dict[str, Declaration]:
    kernels: dict[str, Declaration] = {}
    for kernel in declared:
        name = str(kernel.texts["name"])
        if kernels.setdefault(name, kernel) is not kernel:
            raise Unavailable(f"two kernels are named {name}; give one of them name=")
    return kernels


def _formula_of(name: str, kernel: Declaration, device: str) -> str:
    """Empty for a malformed declaration, whose mistake the driver then points at."""
    from .._recording.pytorch.declared import Malformed, NotGeneral, Signature, formula_of

    assert kernel.reference is not None
    _put_build_on_path()
    operands, dtypes, sizes = (kernel.texts[it] or "" for it in ("operands", "dtypes", "sizes"))
    try:
        return formula_of(kernel.reference, Signature(operands, dtypes or "f32", sizes), device)
    except Malformed:
        return ""
    except (NotGeneral, NotImplementedError) as error:
        raise Unavailable(f"the kernel '{name}' can have no one formula: {error}") from None


def _put_build_on_path() -> None:
    """The formula is checked by libnanhound, which in a build is found beside the command. There
    the worker is started through a link in the command's folder."""
    folder = Path(sys.modules["__main__"].__file__ or "").absolute().parent.parent
    if (folder / "nanhound").is_file():
        os.environ["PATH"] = os.pathsep.join([str(folder), *os.get_exec_path()])


def _signature(function: Function) -> inspect.Signature | None:
    """A function in C may have none."""
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None
