"""The error for results that are wrong, and its page."""

from __future__ import annotations

import ctypes
import math
import subprocess
import tempfile
from pathlib import Path

from .. import _safetensors as safetensors
from .._arrays import Array
from .._command import find_command
from .._folders import DEFAULT_FOLDER, new_folder
from .judging import Evidence, Failure

_MOST_SHOWN = 5

# By the names of PyTorch: those of safetensors, and the bytes of an element.
_STORED = {
    "bool": ("BOOL", 1),
    **{
        f"{kind}{bits}": (f"{kind[0].upper()}{bits}", bits // 8)
        for kind in ("int", "uint", "float")
        for bits in (8, 16, 32, 64)
    },
    "bfloat16": ("BF16", 2),
    "float8_e4m3fn": ("F8_E4M3", 1),
    "float8_e5m2": ("F8_E5M2", 1),
    "float8_e4m3fnuz": ("F8_E4M3FNUZ", 1),
    "float8_e5m2fnuz": ("F8_E5M2FNUZ", 1),
    "float8_e8m0fnu": ("F8_E8M0", 1),
    "complex64": ("C64", 8),
}


class WrongResult(AssertionError):
    """`report` is the page of the first result that is wrong, and `case` a script that repeats the
    call. Either may be None."""

    report: Path | None = None
    case: Path | None = None


def _stored(array: Array) -> safetensors.Tensor:
    name, size = _STORED[array.dtype]
    data = (ctypes.c_char * (size * math.prod(array.shape))).from_address(array.address)
    return safetensors.Tensor(name, array.shape, memoryview(data).cast("B"))


def save_evidence(evidence: Evidence, name: str, file: Path) -> bool:
    """Its operands, and its result under that name. False if the format lacks one's dtype."""
    tensors = {**evidence.operands, name: evidence.got}
    if any(it.dtype not in _STORED for it in tensors.values()):
        return False
    safetensors.save_tensors(file, {key: _stored(it) for key, it in tensors.items()})
    return True


def run_check(evidence: Evidence, name: str, folder: Path, *outputs: str) -> bool:
    """Has the command judge it again, in `folder`. Says whether it could."""
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        file = Path(scratch, "tensors.safetensors")
        if not save_evidence(evidence, name, file):
            return False
        arguments = [evidence.formula, str(file.relative_to(folder)), f"--got={name}", *outputs]
        contract = [f"--contract={evidence.contract}"] if evidence.contract else []
        command = [find_command(), "check", *arguments, *contract]
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    return done.returncode == 1


def explained(
    failures: list[Failure], folder: Path | None = None, heading: str = "", advice: str = ""
) -> WrongResult:
    """The page goes to `folder`, or to a new one."""
    lines = [heading] if heading else []
    lines += map(str, failures[:_MOST_SHOWN])
    if len(failures) > _MOST_SHOWN:
        lines.append(f"also: {', '.join(it.name for it in failures[_MOST_SHOWN:])}")
    report = None
    if shown := next((it for it in failures if it.evidence), None):
        assert shown.evidence
        try:
            folder = folder or new_folder(Path(DEFAULT_FOLDER))
            if run_check(shown.evidence, shown.name, folder, "--html=report.html"):
                report = folder / "report.html"
                lines.append(f"page: {report}")
        except OSError as error:
            lines.append(f"no page was saved: {error}")
    wrong = WrongResult("\n".join(lines + [advice] * bool(advice)))
    wrong.report = report.absolute() if report else None
    return wrong
