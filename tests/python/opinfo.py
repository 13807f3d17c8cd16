"""Calls of PyTorch, from its own OpInfo samples, as formulas that nanhound judges."""

import collections
import warnings

import torch
from nanhound import assert_correct
from torch.overrides import TorchFunctionMode, resolve_name
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

# `got` is PyTorch's result, or the error that it raised.
Call = collections.namedtuple("Call", "name formula operands got")

# A view reads its tensor's storage, of which a formula is given only the tensor.
_READS_STORAGE = ("as_strided",)

_LEAVES_UNDEFINED = ("empty", "empty_strided")

# Of these only the first result has a documented value.
_HAS_PRIVATE_RESULTS = ("_embedding_bag",)


def full_name(op):
    return f"{op.name}/{op.variant_test_name}" if op.variant_test_name else op.name


def ops_named(names):
    """A name without a variant stands for all of them."""
    found = [op for op in op_db if op.name in names or full_name(op) in names]
    missing = set(names) - {op.name for op in found} - set(map(full_name, found))
    assert not missing, missing
    return found


def _spell(value, operands):
    if isinstance(value, torch.Tensor):
        operands[f"x{len(operands)}"] = value.detach().clone()
        return f"x{len(operands) - 1}"
    if isinstance(value, (list, tuple)):
        return f"[{', '.join(_spell(it, operands) for it in value)}]"
    if isinstance(value, slice):
        return ":".join(
            "" if it is None else str(it) for it in (value.start, value.stop, value.step)
        )
    if isinstance(value, torch.device):
        return repr(str(value))
    return "..." if value is Ellipsis else repr(value)


def _write(function, args, kwargs):
    operands = {}
    owner, _, name = function.removesuffix(".__get__").rpartition(".")
    if name == "__getitem__":
        target = _spell(args[0], operands)
        subscripts = args[1] if isinstance(args[1], tuple) else (args[1],)
        return f"{target}[{', '.join(_spell(it, operands) for it in subscripts)}]", operands
    spelt = [_spell(it, operands) for it in args]
    spelt += [f"{key}={_spell(it, operands)}" for key, it in kwargs.items()]
    if function.endswith(".__get__"):
        return f"{spelt[0]}.{name}", operands
    if owner == "torch.Tensor":
        return f"{spelt[0]}.{name}({', '.join(spelt[1:])})", operands
    return f"{function}({', '.join(spelt)})", operands


class _LastCall(TorchFunctionMode):
    """An OpInfo may take its arguments in an order of its own, so the call that it makes counts."""

    written = None

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name = resolve_name(func) or f"torch.{func.__name__}"
        name = name.replace("torch.spmm", "torch.mm")  # they are one function
        if name != "torch.Tensor.device.__get__":
            self.written = _write(name, args, kwargs or {})
        return func(*args, **(kwargs or {}))


def _call(op, sample):
    with _LastCall() as seen:
        try:
            got = op(sample.input, *sample.args, **sample.kwargs)
        except (RuntimeError, ValueError, TypeError, IndexError, AssertionError) as error:
            got = error
    if seen.written:
        yield Call(op.name, *seen.written, got)


def _samples(op, dtype, choose, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield from choose(list(op.sample_inputs("cpu", dtype, **options)))


def typed_calls(op, dtype, choose):
    """As people write them."""
    for it in _samples(op, dtype, choose):
        yield from _call(op, it)


def refused_calls(op):
    for error in op.error_inputs("cpu") if op.error_inputs_func else ():
        it = error.sample_input
        if "out" not in it.kwargs:
            yield from _call(op, it)


def _is_core(overload):
    tags = overload.tags
    return torch.Tag.core in tags and torch.Tag.nondeterministic_seeded not in tags


def core_names():
    """Of the ops that PyTorch tags as core, but the random ones."""
    names = set()
    for qualified in torch._C._dispatch_get_all_op_names():
        space, _, full = qualified.partition("::")
        name, _, overload = full.partition(".")
        if space == "aten" and _is_core(
            getattr(getattr(torch.ops.aten, name), overload or "default")
        ):
            names.add(name)
    return names


class _CoreCalls(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__
        if not _is_core(func) or name in _READS_STORAGE:
            return func(*args, **kwargs)
        formula, operands = _write(f"torch.ops.aten.{name}", args, kwargs)
        got = func(*args, **kwargs)
        kept = tree_map_only(torch.Tensor, torch.clone, got)
        if name in _HAS_PRIVATE_RESULTS:
            kept = (kept[0], *[None] * len(kept[1:]))
        self.calls.append(Call(name, formula, operands, kept))
        return got


def core_calls(op, dtype, choose):
    """The ops of Core ATen that the samples come down to, forward and backward."""
    has_gradients = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
    for it in _samples(op, dtype, choose, requires_grad=has_gradients and dtype.is_floating_point):
        with _CoreCalls() as seen:
            results = tree_leaves(op(it.input, *it.args, **it.kwargs))
            results = [y for y in results if getattr(y, "requires_grad", False)]
            if results and all(y.layout == torch.strided for y in results):
                torch.autograd.backward(results, [torch.randn_like(y) for y in results])
        yield from seen.calls


def _is_refused(formula, operands):
    """A bad index is found only when the result is computed."""
    zero = torch.zeros(())
    for ending, about in ("zero", ""), ("y.float().sum() * 0", "index"):
        try:
            assert_correct(zero, f"y = {formula}; {ending}", zero=zero, **operands)
        except (ValueError, TypeError) as error:
            return about in str(error)
    return False


def disagreement(call):
    """What nanhound says against PyTorch's result or refusal, or None."""
    formula, got = call.formula, call.got
    operands = call.operands
    if not operands:  # a formula has to read something
        formula, operands = f"[{formula}, -unread][0]", {"unread": torch.zeros(1)}
    if isinstance(got, Exception):
        return None if _is_refused(formula, operands) else f"accepts what PyTorch refuses: {got}"
    if isinstance(got, (tuple, list)):
        places = [i for i, it in enumerate(got) if it is not None]
        names = "".join(f"y{i}, " for i in range(len(got)))
        formula = f"{names}= {formula}; {', '.join(f'y{i}' for i in places)}"
        got = tuple(got[i] for i in places)
    if isinstance(got, (int, float)):
        got = torch.tensor(got, dtype=torch.float64 if isinstance(got, float) else None)
    if call.name in _LEAVES_UNDEFINED:
        formula = f"zeros_like({formula})"
        got = got.zero_()
    try:
        assert_correct(got, formula, **operands)
    except (AssertionError, ValueError, TypeError) as error:
        return str(error)
    return None
