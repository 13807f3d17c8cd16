"""Where cases and pages are saved."""

from __future__ import annotations

import itertools
from pathlib import Path

DEFAULT_FOLDER = "nanhound-reports"


def new_folder(out: Path) -> Path:
    """The first number that is free, also among processes that ask at once."""
    out.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        try:
            (out / str(number)).mkdir()
            break
        except FileExistsError:
            continue
    return out / str(number)
