"""PyTorch. The case language has its names, its parameters and its rules for promotion."""

from __future__ import annotations

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from .._arrays import unpacked
from .calls import Array, Call, Layout, Number, Unavailable
from .framework import NARROW_FLOATS, SPELLINGS, WIDER_THAN_F32, Framework
from .torch_ops import torch_ops

# The operands for which an op takes a Python number. Elsewhere one becomes a 0-d tensor.
_TAKES_NUMBERS = {
    **dict.fromkeys(("add", "sub", "mul", "div", "pow", "where"), ("input", "other")),
    **dict.fromkeys(("floor_divide", "remainder"), ("input", "other")),
    **dict.fromkeys(("fmod", "eq", "ne", "lt", "le", "gt", "ge"), ("other",)),
    **dict.fromkeys(("bitwise_and", "bitwise_or", "bitwise_xor", "copysign"), ("other",)),
    **dict.fromkeys(("bitwise_left_shift", "bitwise_right_shift", "trunc_divide"), ("other",)),
    "polygamma": ("n",),
    "clamp": ("min", "max"),
    "pad": ("value",),
    "lerp": ("weight",),
}

# The ops that come down to the kernels for multiplying and dividing.
_FACTORS_AND_DIVISORS = ("mul", "outer", "div", "floor_divide")

_WIDE_UNSIGNED = ("u16", "u32", "u64")

# By size. Some dtypes lack kernels that only move or compare bits.
_SIGNED = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}

# PyTorch raises a plain RuntimeError for a kernel that it lacks, and for a number that it refuses.
_LACKING = re.compile(
    "not implemented for|cannot be converted to type .* without overflow"
    "|Promotion for uint16|unable to find an engine|getCudnnDataTypeFromScalarType"
)


def _round_to_odd(wide: Array) -> Array:
    """In f32. An odd last bit stands for all that was lost, so later rounding sees no false tie."""
    if wide.dtype == getattr(torch, "uint64", None):
        bits = wide.view(torch.int64)
        half = (bits >> 1) & (2**63 - 1) | (bits & 1)
        return torch.where(bits < 0, 2 * _round_to_odd(half), _round_to_odd(bits))
    wide = wide if wide.is_floating_point() else wide.long()
    near = wide.to(torch.float32)
    back = near.to(wide.dtype)
    other = near.nextafter(torch.where(wide > back, torch.inf, -torch.inf).to(torch.float32))
    is_even = (near.view(torch.int32) & 1) == 0
    return torch.where((back != wide) & near.isfinite() & is_even, other, near)


def _are_same(a: Array, b: Array) -> bool:
    return bool(((a == b) | (a.isnan() & b.isnan())).all())


class PyTorch(Framework):
    packed = ("e2m1",)

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        self.version = f"PyTorch {torch.__version__}"
        self.ops = torch_ops()
        spellings = SPELLINGS | {"e2m1": "float4_e2m1fn_x2"}
        self.dtypes = {
            name: getattr(torch, it) for name, it in spellings.items() if hasattr(torch, it)
        }
        if self.device.type == "cuda":
            if not torch.cuda.is_available():
                raise Unavailable(
                    f"{self.version} finds no CUDA device; it needs an NVIDIA GPU, its driver and "
                    "a build of PyTorch for CUDA"
                )
            self.gpu = torch.cuda.get_device_name(self.device)
        torch.zeros(1, device=self.device)  # a device is slow to start, and that is no call's time

    def select_modes(self, modes: list[str]) -> None:
        """PyTorch's own default lets cuBLAS add the parts of a product in f16 or bf16, and no bound
        on that could fail a long one. TF32 stays as the environment set it, unless it is asked for.
        cuDNN's default is TF32, so convolutions are set to follow matmul, whose contract they have.
        """
        if self.gpu:
            matmul = torch.backends.cuda.matmul
            matmul.allow_fp16_reduced_precision_reduction = "reduced" in modes
            matmul.allow_bf16_reduced_precision_reduction = "reduced" in modes
            if "tf32" in modes:
                matmul.allow_tf32 = True
            torch.backends.cudnn.allow_tf32 = matmul.allow_tf32

    @contextmanager
    def holding(self, memory: mmap.mmap, size: int) -> Iterator[Any]:
        """The guards go to the device and back with the operands."""
        host = torch.frombuffer(memory, dtype=torch.uint8, count=size)
        placed = host.to(self.device)
        yield placed
        if placed is not host:
            host.copy_(placed)

    def view(self, memory: Any, layout: Layout) -> Array:
        """PyTorch has no negative strides, so such an array is a flipped copy."""
        dtype = self.dtypes[layout.dtype]
        if layout.dtype in self.packed:
            if not layout.shape or layout.shape[-1] % 2:
                raise NotImplementedError("PyTorch has e2m1 only in pairs along the last dimension")
            codes = self.view(memory, layout._replace(dtype="u8")) & 15
            return (codes[..., 0::2] | codes[..., 1::2] << 4).contiguous().view(dtype)
        if 0 in layout.shape:
            return torch.empty(layout.shape, dtype=dtype, device=self.device)
        flipped = [axis for axis, stride in enumerate(layout.strides) if stride < 0]
        first = layout.origin + sum((layout.shape[i] - 1) * layout.strides[i] for i in flipped)
        strides = [abs(stride) for stride in layout.strides]
        if not flipped:
            return memory.view(dtype).as_strided(layout.shape, strides, first)
        stored = memory.view(_SIGNED[dtype.itemsize]).as_strided(layout.shape, strides, first)
        return stored.flip(flipped).view(dtype)

    def tensor_of(self, value: Array | Number) -> Array:
        if isinstance(value, torch.Tensor):
            return value
        exact = torch.float64 if isinstance(value, float) else torch.int64
        if isinstance(value, int) and value >= 2**63:
            exact = torch.uint64
        return torch.tensor(value, dtype=exact, device=self.device)

    def may_round_twice(self, tensor: Array, dtype: str) -> bool:
        return dtype in NARROW_FLOATS and self.dtype_name(tensor) in WIDER_THAN_F32

    def convert(self, value: Array | Number, dtype: str) -> Array:
        tensor = self.tensor_of(value)
        if self.may_round_twice(tensor, dtype):
            tensor = _round_to_odd(tensor)
        return tensor.to(self.dtypes[dtype])

    def as_array(self, result: object) -> Array:
        return torch.as_tensor(result).detach()

    def store(self, memory: Any, layout: Layout, array: Array) -> None:
        if layout.dtype in self.packed:
            layout, array = layout._replace(dtype="u8"), unpacked(array, torch)
        self.view(memory, layout).copy_(array)

    def lacks(self, error: BaseException) -> bool:
        is_lacking = isinstance(error, RuntimeError) and _LACKING.search(str(error))
        return bool(is_lacking) or super().lacks(error)

    def run_op(self, call: Call, operands: list[Array]) -> tuple[Array, str]:
        dtypes = {call.result.dtype, *(it.promoted for it in call.operands)}
        if call.name != "clone" and dtypes.intersection(self.packed):
            raise NotImplementedError("PyTorch has no op on the single elements of e2m1")
        tensors = {it.name for it in call.operands if isinstance(it.value, Layout)}
        takes_numbers = _TAKES_NUMBERS.get(call.name, ()) if tensors else ()
        if call.name == "clamp" and tensors != {"input"}:
            takes_numbers = ()  # its bounds are both numbers or both tensors
            if len(tensors) < len(
                operands
            ):  # a number, once a tensor, would not promote with these
                tensors -= {
                    it.name
                    for it in call.operands
                    if getattr(it.value, "dtype", "") in _WIDE_UNSIGNED
                }
        operands = [
            value if it.name in {*tensors, *takes_numbers} else self.convert(value, it.promoted)
            for value, it in zip(operands, call.operands)
        ]
        own = self.apply(call, operands)
        converted, rule = self.convert_as_reference(call, operands)
        if not rule:
            return own, ""
        result = self.apply(call, converted)
        if _has_idle_bound(call):
            result = self.convert(result, call.result.dtype)
        return result, "" if _are_same(own, result) else f"PyTorch's rules, by which {rule}"

    def convert_as_reference(self, call: Call, operands: list[Array]) -> tuple[list[Array], str]:
        """Where PyTorch may convert an operand otherwise: operands that leave it no choice, and
        what it would do."""
        if _has_idle_bound(call):
            return self.promote(call, operands), "a bound outside the dtype wraps"
        converted, rule = list(operands), ""
        for k, it in enumerate(call.operands):
            if self.is_misrounded(operands[k], it.promoted):
                converted[k] = self.convert_alike(operands[k], it.promoted)
                rule = f"an operand is rounded to f32 on its way to {it.promoted}"
        if kept_in := _kept_wide_in(call):
            converted[1] = self.convert_alike(operands[1], call.result.dtype)
            rule = f"the second operand stays in {kept_in}"
        return converted, rule

    def is_misrounded(self, value: Array | Number, dtype: str) -> bool:
        if dtype not in NARROW_FLOATS:
            return False
        tensor = self.tensor_of(value)
        return self.may_round_twice(tensor, dtype) and not _are_same(
            tensor.to(self.dtypes[dtype]).float(), self.convert(tensor, dtype).float()
        )

    def convert_alike(self, value: Array | Number, dtype: str) -> Array | Number:
        """A number stays one, since PyTorch has kernels of their own for those."""
        converted = self.convert(value, dtype)
        return converted if isinstance(value, torch.Tensor) else converted.item()


def _has_idle_bound(call: Call) -> bool:
    """A bound of clamp that lies outside an integer dtype, for which the reference goes to i64."""
    return call.name == "clamp" and call.operands[0].promoted != call.result.dtype


def _kept_wide_in(call: Call) -> str | None:
    """The dtype in which a kernel may take a second operand that is one number, where the reference
    narrows it to the result's. The reference keeps a half type's factor or divisor in f32 too, but
    only at rank 0 and not in floor_divide."""
    if call.name == "pow":
        is_number = not isinstance(call.operands[1].value, Layout)
        has_tensor = isinstance(call.operands[0].value, Layout)
        return "f64" if is_number and has_tensor and call.result.dtype == "f32" else None
    if call.name not in _FACTORS_AND_DIVISORS or call.result.dtype not in ("f16", "bf16"):
        return None
    other = call.operands[1].value
    if isinstance(other, Layout) and other.shape:
        return "f32" if other.dtype != call.result.dtype else None
    return "f32" if call.name == "floor_divide" else None


def load(device: str) -> Framework:
    return PyTorch(device)
