"""assert_correct: `nanhound check` on arrays in memory."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from pathlib import Path

from ._command import find_command
from ._tensors import Tensor, read_tensor, save_tensors

_FAILED, _BAD_INPUT = 1, 2
_TOLERANCES = ("atol", "rtol", "tol", "rel", "abs", "decimal")

# What the command says of its own options, which a caller from Python cannot pass.
_ADVICE = re.compile(r"; --max-memory raises it|\n  its line for a known file:\n.*")


def assert_correct(got: object, formula: str, /, *, contract: str = "", **operands: object) -> None:
    """Asserts that `got` is a right answer for `formula`, as in (c, "a @ b", a=a, b=b).

    `got` and the operands are NumPy or DLPack arrays on any device, and an operand may be a Python
    number. `contract` has the options of `nanhound check --contract`, such as "inputs=tf32".

    Raises AssertionError, with the explanation, if the result is wrong, suspect or cannot be
    judged; TypeError for an operand that is no array; and ValueError for a wrong formula or
    contract, or a number that the formula does not read.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    result = "got"
    while result in operands:
        result += "_"
    tensors = {result: read_tensor(got, result)}
    literals = []
    for name, operand in operands.items():
        if not name.isidentifier():
            raise ValueError(f"{name!r} cannot be a name in a formula")
        if _is_number(operand) and not _reads(formula, name):
            raise ValueError(_unread(name))
        if type(operand) in (bool, int, float):
            literals.append(f"{name} = {operand!r}; ")
        else:
            tensors[name] = read_tensor(operand, name)
    checked = _check("".join(literals) + formula.strip(), tensors, result, contract)
    if checked.returncode == _FAILED:
        raise AssertionError(_ADVICE.sub("", checked.stdout).rstrip())
    if checked.returncode == _BAD_INPUT:
        raise ValueError(_ADVICE.sub("", checked.stderr).rstrip())
    if checked.returncode != 0:
        raise RuntimeError(f"nanhound ended with status {checked.returncode}: {checked.stderr}")


def _is_number(operand: object) -> bool:
    """Python's or NumPy's. An array has a length to ask for, even one without dimensions."""
    return type(operand).__module__ in ("builtins", "numpy") and not hasattr(operand, "__len__")


def _reads(formula: str, name: str) -> bool:
    """A keyword, a member or a function of that name is no use of it."""
    for statement in re.split(r"[;\n]", re.sub(r"#.*", "", formula)):
        if re.search(rf"(?<![\w.]){name}\b(?!\s*(=(?!=)|\())", statement):
            return True
        if re.match(rf"\s*{name}\s*=", statement) and statement.count("(") == statement.count(")"):
            break
    return False


def _unread(name: str) -> str:
    advice = f"write {name} in the formula where it belongs, or leave it out"
    if name in _TOLERANCES:
        advice = "there is no tolerance to set, and contract= says what the kernel may do"
    return f"the formula does not read {name}, so it would have no effect; {advice}"


def _check(
    formula: str, tensors: dict[str, Tensor], result: str, contract: str
) -> subprocess.CompletedProcess[str]:
    options = [f"--got={result}", *([f"--contract={contract}"] if contract else [])]
    with tempfile.TemporaryDirectory(prefix="nanhound-") as folder:
        path = Path(folder, "operands.safetensors")
        save_tensors(path, tensors)
        return subprocess.run(
            [find_command(), "check", *options, "--", formula, path],
            stdin=subprocess.DEVNULL,
            env={**os.environ, "GITHUB_ACTIONS": "false"},  # the test reports, and may expect this
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
