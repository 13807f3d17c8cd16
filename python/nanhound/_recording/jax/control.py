"""The primitives that hold programs. Calls are inlined, and loops are unrolled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Callable

import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.core import Literal

from .origins import is_jaxs_own, origin_of

if TYPE_CHECKING:
    from .recorder import Recorder, Traced

    _Rule = Callable[[Recorder, list[Traced], dict[str, Any]], Sequence[Traced]]


def _run(recorder: Recorder, program: Any, args: Sequence[Traced]) -> list[Traced]:
    """`program` is a jaxpr, closed or not."""
    jaxpr = getattr(program, "jaxpr", program)
    bound = dict(zip(jaxpr.constvars, getattr(program, "consts", ())))
    bound.update(zip(jaxpr.invars, args))

    def read(atom: Any) -> Traced:
        if isinstance(atom, Literal):
            return recorder.literal(atom.val, atom.aval)
        return recorder.lift(bound[atom])

    for equation in jaxpr.eqns:
        origin = None if recorder.is_in_library else origin_of(equation.source_info.traceback)
        with recorder.at(origin or recorder.origin()):
            inputs = [read(it) for it in equation.invars]
            results = recorder.follow(equation.primitive, inputs, equation.params)
        bound.update(zip(equation.outvars, results))
    return [read(it) for it in jaxpr.outvars]


def _call(key: str) -> _Rule:
    return lambda recorder, args, params: _run(recorder, params[key], args)


def _jit(recorder: Recorder, args: list[Traced], params: dict[str, Any]) -> list[Traced]:
    before = recorder.is_in_library
    recorder.is_in_library = before or is_jaxs_own(params["jaxpr"].jaxpr)
    try:
        return _run(recorder, params["jaxpr"], args)
    finally:
        recorder.is_in_library = before


def _cond(recorder: Recorder, args: list[Traced], params: dict[str, Any]) -> list[Traced]:
    return _run(recorder, params["branches"][int(args[0])], args[1:])


def _while(recorder: Recorder, args: list[Traced], params: dict[str, Any]) -> list[Traced]:
    """Under vmap the condition has an element for each member of the batch. The loop runs while any
    of them holds, and the other members keep their state."""
    first, second = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
    state = args[second:]
    while True:
        [goes_on] = _run(recorder, params["cond_jaxpr"], args[:first] + state)
        taken = np.asarray(goes_on)
        if not taken.any():
            return state
        after = _run(recorder, params["body_jaxpr"], args[first:second] + state)
        if goes_on.ndim:
            dims = range(goes_on.ndim)
            masks = (lax.broadcast_in_dim(taken, it.shape, dims) for it in state)
            after = list(map(lax.select, masks, after, state))
        state = after


def _scan(recorder: Recorder, args: list[Traced], params: dict[str, Any]) -> list[Traced]:
    first, carried = params["num_consts"], params["num_carry"]
    state, sequences = args[first : first + carried], args[first + carried :]
    if params["length"] == 0:
        avals = params["jaxpr"].out_avals[carried:]
        return state + [jnp.zeros((0, *it.shape), it.dtype) for it in avals]
    step = -1 if params["reverse"] else 1
    rows = []
    for index in range(params["length"])[::step]:
        items = [lax.index_in_dim(it, index, keepdims=False) for it in sequences]
        results = _run(recorder, params["jaxpr"], args[:first] + state + items)
        state = results[:carried]
        rows.append([lax.expand_dims(it, [0]) for it in results[carried:]])
    return state + [lax.concatenate(it, 0) for it in zip(*rows[::step])]


_UNCHANGED = """
    copy device_put name optimization_barrier reshard sharding_constraint stage stop_gradient
"""

RULES: dict[str, _Rule] = {
    **dict.fromkeys(_UNCHANGED.split(), lambda recorder, args, params: args),
    **dict.fromkeys(("jit", "pjit"), _jit),
    **dict.fromkeys(("checkpoint", "remat2", "composite"), _call("jaxpr")),
    **dict.fromkeys(("call", "closed_call"), _call("call_jaxpr")),
    **dict.fromkeys(("custom_jvp_call", "custom_vjp_call"), _call("call_jaxpr")),
    "cond": _cond,
    "scan": _scan,
    "while": _while,
}
