"""A model's tree as HTML, with a picture of each measure by depth. It has no script, and its styles
reach nothing outside it, so it can stand in a notebook."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

_STYLE = """
.nanhound { --bad: #d54a00; --warn: #b58500; --good: #1d9470; --mark: #4a86c0; --rule: #8884;
  max-width: 1100px; margin: 0 auto; font: 14px/1.5 system-ui, sans-serif;
  overflow-wrap: anywhere; }
.nanhound header { padding: 2px 14px; border-left: 4px solid var(--tone); }
.nanhound h2 { margin: .3em 0; font-size: 19px; }
.nanhound pre { margin: .4em 0; background: none; font: 12.5px/1.5 monospace;
  white-space: pre-wrap; }
.nanhound figure { margin: 18px 0; }
.nanhound svg { width: 100%; font-size: 11px; fill: currentColor; }
.nanhound line { stroke: var(--rule); }
.nanhound line.limit { stroke: var(--bad); stroke-dasharray: 4; }
.nanhound circle { fill: var(--tone, var(--mark)); }
.nanhound .bad { --tone: var(--bad); } .nanhound .warn { --tone: var(--warn); }
.nanhound .good { --tone: var(--good); }
.nanhound .row { display: flex; border-top: 1px solid var(--rule); list-style: none; }
.nanhound .row > :first-child { flex: 1; padding-left: calc(var(--depth, 0) * 14px); }
.nanhound .row > span + span { flex: none; width: min(8em, 17%); text-align: right; }
.nanhound .row b { color: var(--tone); }
.nanhound .row small { opacity: .65; }
.nanhound summary { cursor: pointer; }
.nanhound .row code { background: none; }
.nanhound .row code::before { display: inline-block; width: 14px; content: ""; }
.nanhound summary.row code::before { content: "\\25B8"; }
.nanhound [open] > summary.row code::before { content: "\\25BE"; }
"""
_WIDTH, _HEIGHT, _LEFT, _EDGE = 900, 170, 52, 10
_MOST_TICKS = 6


class Column(NamedTuple):
    title: str
    form: str  # for format()
    caption: str = ""  # of its picture, if it has one
    limit: float | None = None


class Row(NamedTuple):
    """Rows come in the order in which their modules ran."""

    name: str
    kind: str
    values: list[float | None]
    tone: str = ""
    note: str = ""


@dataclass
class _Node:
    row: Row | None = None
    children: dict[str, _Node] = field(default_factory=dict)

    def is_marked(self) -> bool:
        return bool(self.row and self.row.tone) or self.hides_mark()

    def hides_mark(self) -> bool:
        return any(it.is_marked() for it in self.children.values())


def _tree(rows: list[Row]) -> _Node:
    root = _Node()
    for row in rows:
        node = root
        for part in filter(None, row.name.split(".")):
            node = node.children.setdefault(part, _Node())
        node.row = row
    return root


def _branch(label: str, node: _Node, columns: list[Column], depth: int) -> Iterator[str]:
    row = node.row or Row(label, "", [None] * len(columns))
    name = (
        f"<code>{escape(label)}</code> <small>{escape(row.kind)}</small> <b>{escape(row.note)}</b>"
    )
    cells = ("" if it is None else format(it, own.form) for it, own in zip(row.values, columns))
    content = "".join(f"<span>{it}</span>" for it in (name, *cells))
    attributes = f'class="row {row.tone}" style="--depth: {depth}"'
    if not node.children:
        yield f"<div {attributes}>{content}</div>"
        return
    is_open = depth < 2 or node.hides_mark()
    yield f"<details{' open' * is_open}><summary {attributes}>{content}</summary>"
    for part, child in node.children.items():
        yield from _branch(part, child, columns, depth + 1)
    yield "</details>"


def _picture(column: Column, points: list[tuple[Row, float | None]]) -> Iterator[str]:
    """On a logarithmic scale, so a zero has no point."""
    shown = [(i, row, it) for i, (row, it) in enumerate(points) if it and math.isfinite(it)]
    if not shown:
        return
    powers = [math.log10(it) for it in (*(it for _, _, it in shown), column.limit) if it]
    low, high = math.floor(min(powers)), math.floor(max(powers)) + 1

    def height(value: float) -> str:
        return f"{_EDGE + (high - math.log10(value)) / (high - low) * (_HEIGHT - 2 * _EDGE):.1f}"

    def rule(value: float, kind: str) -> str:
        y = height(value)
        return f'<line class="{kind}" x1="{_LEFT}" x2="{_WIDTH}" y1="{y}" y2="{y}"/>'

    yield f'<figure><figcaption>{column.caption}</figcaption><svg viewBox="0 0 {_WIDTH} {_HEIGHT}">'
    for power in range(low, high + 1, math.ceil((high - low) / _MOST_TICKS)):
        tick = 10.0**power
        yield f'{rule(tick, "")}<text y="{height(tick)}" dy="4">{tick:g}</text>'
    yield rule(column.limit, "limit") if column.limit else ""
    for i, row, value in shown:
        x = _LEFT + (i + 0.5) / len(points) * (_WIDTH - _LEFT)
        title = f"<title>{escape(row.name)}: {value:{column.form}}</title>"
        place = f'cx="{x:.1f}" cy="{height(value)}" r="{5 if row.tone else 2.5}"'
        yield f'<circle class="{row.tone}" {place}>{title}</circle>'
    yield "</svg></figure>"


def tree_html(
    headline: str, lines: list[str], tone: str, columns: list[Column], rows: list[Row]
) -> str:
    text = escape("\n".join(lines))
    parts = [f'<header class="{tone}"><h2>{escape(headline)}</h2><pre>{text}</pre></header>']
    for i, column in enumerate(columns):
        if column.caption:
            parts += _picture(column, [(it, it.values[i]) for it in rows])
    titles = "".join(f"<span>{it}</span>" for it in ("module", *(it.title for it in columns)))
    parts += [f'<div class="row">{titles}</div>', *_branch("model", _tree(rows), columns, 0)]
    return f'<div class="nanhound"><style>{_STYLE}</style>{"".join(parts)}</div>'
