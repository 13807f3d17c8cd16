"""The forms that a check of a model shows itself in: text, JSON and a page."""

from __future__ import annotations

import json
import math
from html import escape
from typing import Any, NamedTuple

from .tree import Column, Row, tree_html

_FORMAT = 1


class Summary(NamedTuple):
    headline: str
    lines: list[str]
    tone: str  # "good", "warn" or "bad"


class Report:
    def summary(self) -> Summary:
        raise NotImplementedError

    def record(self) -> dict[str, Any]:
        raise NotImplementedError

    def table(self) -> tuple[list[Column], list[Row]]:
        raise NotImplementedError

    def __str__(self) -> str:
        headline, lines, _ = self.summary()
        return "\n  ".join([headline, *(it.replace("\n", "\n  ") for it in lines)])

    __repr__ = __str__

    def to_json(self) -> str:
        """A number that is not finite is the string "inf" or "nan"."""
        return json.dumps(_plain({"format": _FORMAT, **self.record()}), indent=1)

    def to_html(self) -> str:
        """A page that needs no other file."""
        title = escape(self.summary().headline)
        return (
            '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width">'
            f'<meta name="color-scheme" content="light dark"><title>{title}</title>'
            f"<body>{self._repr_html_()}</body></html>\n"
        )

    def _repr_html_(self) -> str:
        return tree_html(*self.summary(), *self.table())


def _plain(it: Any) -> Any:
    if isinstance(it, dict):
        return {key: _plain(value) for key, value in it.items()}
    if isinstance(it, (list, tuple)):
        return list(map(_plain, it))
    return str(it) if isinstance(it, float) and not math.isfinite(it) else it


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def spell_module(name: str, kind: str) -> str:
    return f"{name or 'the model itself'} ({kind})"


def some_of(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most + 1 else [*items[:most], f"and {len(items) - most} more"]
