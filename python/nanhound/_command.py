"""The nanhound command and library, which a wheel carries inside this package."""

from __future__ import annotations

import importlib.util
import os
import shutil
import signal
import sys
from pathlib import Path
from typing import NoReturn

_PACKAGE = Path(__file__).resolve().parent
_LIBRARY = "libnanhound.so.0"


def get_include() -> str:
    """The folder of the wheel's nanhound_plugin.h, for a compiler's -I."""
    return str(_PACKAGE / "include")


def find_command() -> str:
    carried = _PACKAGE / "_native" / "bin" / "nanhound"
    found = str(carried) if carried.is_file() else shutil.which("nanhound")
    if found is None:
        raise FileNotFoundError(f"the nanhound command is neither in {_PACKAGE} nor on the PATH")
    return os.path.abspath(found)


def find_library() -> str:
    """It lies with the command in a wheel or a build, and with its helpers once installed."""
    commands = (
        Path(find_command()).resolve().parent if not (_PACKAGE / _LIBRARY).exists() else _PACKAGE
    )
    for folder in (commands, commands.parent / "libexec" / "nanhound"):
        if (folder / _LIBRARY).exists():
            return str(folder / _LIBRARY)
    raise FileNotFoundError(f"{_LIBRARY} is neither in {_PACKAGE} nor with the nanhound command")


def cuda_path() -> str:
    """The user's folders, then where pip and conda put NVIDIA's libraries."""
    named = os.environ.get("NANHOUND_CUDA_PATH")
    nvidia = importlib.util.find_spec("nvidia")
    roots = nvidia.submodule_search_locations or [] if nvidia else []
    from_pip = [folder for root in roots for folder in sorted(Path(root).glob("*/lib"))]
    return os.pathsep.join(str(it) for it in (named, *from_pip, Path(sys.prefix, "lib")) if it)


def main() -> NoReturn:
    """Becomes the command, whose Python backends then use this environment's packages."""
    os.environ.setdefault("NANHOUND_PYTHON", sys.executable)
    os.environ["NANHOUND_CUDA_PATH"] = cuda_path()
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(find_command(), ["nanhound", *sys.argv[1:]])
