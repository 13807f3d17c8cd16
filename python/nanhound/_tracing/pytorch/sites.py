"""Where each op ran: its lines, its module and, for a gradient, its forward op."""

from __future__ import annotations

import collections
import os
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch.utils import checkpoint

from ..._error import Place
from ..._frames import LineFinder, Lines, spell_line
from ..trace import Origin

_MOST_FORWARD_SITES = 100_000
_MOST_ROOTS = 64
_BACKWARD = torch.autograd.backward.__code__
_GRAD = torch.autograd.grad.__code__
_CUSTOM_FUNCTIONS = torch.autograd.function.__file__
_MODULE_CALL = torch.nn.Module._call_impl.__code__


class Site(NamedTuple):
    lines: Lines
    module: Any
    phase: str
    gradient_of: str = ""


class _Maker(NamedTuple):
    """The op that made one of autograd's nodes."""

    op: str
    site: Site | None  # None in a backward pass that builds a graph of its own

    def fits(self, node: Any) -> bool:
        return bool(node.name().lower().startswith(self.op.replace("_", "") + "backward"))


class Sites:
    def __init__(self, model: Any) -> None:
        self.is_in_backward = False
        self.is_in_step = False
        self._roots = {} if model is None else {id(model): model}
        self._finder = LineFinder(os.path.dirname(torch.__file__))
        self._thread = threading.get_ident()
        # By thread and sequence number, since autograd numbers each thread's nodes apart.
        self._makers: collections.OrderedDict[tuple[int, int], _Maker] = collections.OrderedDict()
        # Both are private. Without them a gradient's link says that it has no forward line.
        self._current_node = getattr(torch._C, "_current_autograd_node", lambda: None)
        self._next_number = getattr(torch.autograd, "_get_sequence_nr", None)

    def here(self, op: str) -> Site:
        frame = sys._getframe(1)
        node: Any = self._current_node()
        is_in_backward = node is not None or self.is_in_backward
        module, is_checkpointed = self._surroundings(frame)
        # A checkpoint runs forward again, in the midst of the backward pass.
        if is_in_backward and not is_checkpointed:
            if torch.is_grad_enabled():
                self._note_maker(_Maker(op, None))
            if forward := hasattr(node, "_sequence_nr") and self._forward_site(node, frame):
                return Site(forward.lines, forward.module, "backward", node.name())
            return Site(self._finder.lines(frame), None, "backward")
        is_update = self.is_in_step and module is None and not torch.is_grad_enabled()
        site = Site(self._finder.lines(frame), module, "optimiser" if is_update else "forward")
        self._note_maker(_Maker(op, site))
        return site

    def _note_maker(self, maker: _Maker) -> None:
        """An op's node is made just before the op runs, and so has the latest number."""
        if self._next_number:
            self._makers.setdefault((threading.get_ident(), self._next_number() - 1), maker)
            if len(self._makers) > _MOST_FORWARD_SITES:
                self._makers.popitem(last=False)

    def _forward_site(self, node: Any, frame: FrameType) -> Site | None:
        """Under create_graph, a GPU's thread makes nodes whose numbers the forward pass has used
        too. Only the op's name then tells them apart, and no line is better than a wrong one."""
        maker = self._makers.get((self._thread_of_graph(frame), node._sequence_nr()))
        rival = self._makers.get((threading.get_ident(), node._sequence_nr()))
        if maker and rival and not rival.site and (rival.fits(node) or not maker.fits(node)):
            return None
        return maker.site if maker else None

    def _thread_of_graph(self, frame: FrameType | None) -> int:
        """The thread that made the nodes which are running. A GPU's backward pass has a thread of
        its own, where a custom backward, such as a reentrant checkpoint's, may build a graph and
        start a pass through it."""
        thread = threading.get_ident()
        has_started_pass = False
        while frame and thread != self._thread:
            if has_started_pass and frame.f_code.co_filename == _CUSTOM_FUNCTIONS:
                return thread
            has_started_pass |= frame.f_code is _BACKWARD or frame.f_code is _GRAD
            frame = frame.f_back
        return self._thread

    def _surroundings(self, frame: FrameType | None) -> tuple[Any, bool]:
        """The innermost running module, and whether a checkpoint called it, within the innermost
        backward pass. The outermost module is noted, since it names the others."""
        innermost = outermost = None
        is_checkpointed = False
        while frame and frame.f_code is not _BACKWARD:
            if frame.f_code is _MODULE_CALL:
                innermost, outermost = innermost or frame, frame
            is_checkpointed |= frame.f_code.co_filename == checkpoint.__file__
            frame = frame.f_back
        if not innermost or not outermost:
            return None, is_checkpointed
        root = outermost.f_locals["self"]
        if len(self._roots) < _MOST_ROOTS:
            self._roots.setdefault(id(root), root)
        return innermost.f_locals["self"], is_checkpointed

    def place(self, site: Site) -> Place:
        module = ""
        if site.module is not None:
            name, kind = self.name_of_module(site.module), type(site.module).__name__
            module = f"{name} ({kind})" if name else kind
        innermost, users = map(spell_line, site.lines)
        return Place(innermost, users, module, site.phase, site.gradient_of)

    def name_of_module(self, module: Any) -> str:
        named = (it for root in self._roots.values() for it in root.named_modules())
        return str(next((name for name, it in named if it is module), ""))

    def name_of(self, parameter: Any) -> str:
        names = (
            f"the {role} {name}" for role, name, it in self._named_tensors() if it is parameter
        )
        return next(names, f"a tensor of shape {list(parameter.shape)}")

    def describe(self, storage: Any) -> Origin:
        """The origin of values that were there before the watch saw them written."""
        for role, name, it in self._named_tensors():
            if torch._C._has_storage(it) and it.untyped_storage() is storage:
                return Origin(
                    name, f"in the {role} {name} before any watched op wrote it", is_held=True
                )
        return Origin("given", "in a tensor that no watched op wrote, such as an input")

    def _named_tensors(self) -> Iterator[tuple[str, str, Any]]:
        for root in self._roots.values():
            yield from (("parameter", name, it) for name, it in root.named_parameters())
            yield from (("buffer", name, it) for name, it in root.named_buffers())
