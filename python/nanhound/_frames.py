"""Finds the lines of the running program that an op should be put down to."""

from __future__ import annotations

import os
import site
import sysconfig
from types import CodeType, FrameType
from typing import NamedTuple

_OURS = os.path.dirname(__file__)
_FRAMEWORK, _INSTALLED, _USERS = range(3)


class Lines(NamedTuple):
    """Each is a file and a line number, or None."""

    innermost: tuple[str, int] | None  # outside the framework
    users: tuple[str, int] | None  # outside all installed packages


def spell_line(line: tuple[str, int] | None) -> str:
    """Reports are shared, so a file outside the current folder goes by its name alone."""
    if line is None:
        return ""
    file = line[0].rpartition("-packages" + os.sep)[2].removeprefix(os.getcwd() + os.sep)
    if os.path.isabs(file):
        file = os.path.basename(file)
    return f"{file}:{line[1]}"


def _folders(*paths: str) -> tuple[str, ...]:
    return tuple(os.path.join(path, "") for path in paths)


class LineFinder:
    def __init__(self, *framework_folders: str) -> None:
        self._framework = _folders(_OURS, *framework_folders)
        self._packages = _folders(*site.getsitepackages(), site.getusersitepackages())
        self._standard = (*_folders(sysconfig.get_path("stdlib")), "<frozen ")
        self._owners: dict[CodeType, int] = {}

    def lines(self, frame: FrameType | None) -> Lines:
        innermost = None
        while frame:
            code = frame.f_code
            owner = self._owners.get(code)
            if owner is None:
                owner = self._owners[code] = self._owner(code.co_filename)
            if owner != _FRAMEWORK:
                line = (code.co_filename, frame.f_lineno)
                innermost = innermost or line
                if owner == _USERS:
                    return Lines(innermost, line)
            frame = frame.f_back
        return Lines(innermost, None)

    def _owner(self, file: str) -> int:
        if file.startswith(self._framework):
            return _FRAMEWORK
        if file.startswith(self._packages):
            return _INSTALLED
        return _FRAMEWORK if file.startswith(self._standard) else _USERS
