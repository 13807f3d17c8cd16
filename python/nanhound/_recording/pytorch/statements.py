"""The ops of ATen that are one statement of the case language."""

from __future__ import annotations

import functools
import string
from typing import Any, Callable, Union

import torch

from ..values import Value, spell_constant
from .memory import Tensor

Op = Any

# The case language takes these as ATen calls them, and so it does all of Core ATen.
_AS_THEY_ARE = """
    t transpose split unbind view_as_real view_as_complex complex polar angle sgn
    floor_divide clamp_min clamp_max frac copysign fmax fmin hypot exp2 erfc erfinv lgamma digamma
    polygamma i0 logaddexp xlogy logit nan_to_num lerp addcmul addcdiv masked_fill tril triu all
    bitwise_left_shift bitwise_right_shift dot mv baddbmm addmv cumprod logcumsumexp logsumexp std
    silu mish celu softplus hardsigmoid hardswish softshrink hardshrink threshold glu roll stack
    pixel_shuffle im2col col2im reflection_pad1d replication_pad1d native_batch_norm nonzero_static
    _fft_c2c _fft_r2c _fft_c2r
"""

FUSED_ATTENTIONS = (
    "flash_attention_for_cpu",
    "flash_attention",
    "efficient_attention",
    "cudnn_attention",
)

UPSAMPLINGS = {
    **{f"upsample_nearest{rank}d": "nearest" for rank in "123"},
    **{f"_upsample_nearest_exact{rank}d": "nearest-exact" for rank in "123"},
    **{f"upsample_{it}": it[:-2] for it in ("linear1d", "bilinear2d", "bicubic2d", "trilinear3d")},
}

# A result that only tells a backward op which element went where. It is taken as PyTorch gave it.
AS_GIVEN = "as given"

_Texts = Union[str, tuple[str, ...]]


def masked_rows(scores: Any, dim: int = -1) -> Tensor | None:
    """Of scores or a mask, the rows in which nothing is left; None if there are none."""
    if scores is None or scores.numel() == 0:
        return None
    rows = (~scores if scores.dtype == torch.bool else scores.isneginf()).all(dim, keepdim=True)
    return rows if rows.any() else None


def _attention(op: Op, fields: dict[str, Any]) -> _Texts:
    """The language's op may give NaNs for a row with no key, where PyTorch has chosen zeros."""
    name = next((it for it in ("attn_mask", "attn_bias") if it in fields), "")
    is_grouped = fields["query"].shape[-3] != fields["key"].shape[-3]
    settings = f"scale={{scale}}, is_causal={{is_causal}}, enable_gqa={is_grouped}"
    text, mask = "attention({query}, {key}, {value}, %s)", f"{{{name}}}, " * bool(name)
    rows = fields["rows"] = masked_rows(fields.get(name))
    if rows is None or (fields["first"] * rows).any():
        return (text % f"{mask}{settings}",)
    return (f"where({{rows}}, 0, {text % f'where({{rows}}, 0, {{{name}}}), {settings}'})",)


def _safe_softmax(op: Op, fields: dict[str, Any]) -> _Texts:
    fields["rows"] = masked_rows(fields["self"], fields["dim"])
    if fields["rows"] is None:
        return "softmax({self}, {dim}, dtype={dtype})"
    return "where({rows}, 0, softmax(where({rows}, 0, {self}), {dim}, dtype={dtype}))"


def _upsampling(op: Op, fields: dict[str, Any]) -> _Texts:
    scales = [value for name, value in fields.items() if name.startswith("scales")]
    size = "size={output_size}" if None in scales else f"scale_factor={scales}"
    corners = ", align_corners={align_corners}" if "align_corners" in fields else ""
    mode = UPSAMPLINGS[name_of(op).partition(".")[0]]
    return f"interpolate({{self}}, {size}, mode='{mode}'{corners})"


def _addmm(op: Op, fields: dict[str, Any]) -> _Texts:
    """A linear layer may round its product before it adds the bias."""
    if fields["alpha"] == fields["beta"] == 1:
        return "{mat1} @ {mat2} + {self}"
    return "addmm({self}, {mat1}, {mat2}, beta={beta}, alpha={alpha})"


def _masked_select(op: Op, fields: dict[str, Any]) -> _Texts:
    shape = list(torch.broadcast_shapes(fields["self"].shape, fields["mask"].shape))
    return f"{{self}}.expand({shape}).flatten()[{{mask}}.expand({shape}).flatten()]"


def _triangular_solve(op: Op, fields: dict[str, Any]) -> _Texts:
    a = "where(eye({self}.size(-1)) > 0, 1, {self})" if fields["unitriangular"] else "{self}"
    if fields["left"]:
        return f"solve_triangular({a}, {{B}}, upper={{upper}})"
    return f"solve_triangular({a}.mT, {{B}}.mT, upper={not fields['upper']}).mT"


def _embedding_bag(op: Op, fields: dict[str, Any]) -> _Texts:
    arguments = ", ".join(f"{{{it.name}}}" for it in op._schema.arguments)
    return f"torch.ops.aten._embedding_bag({arguments})[0]", *[AS_GIVEN] * 3


_FILLED = "full({shape}, {%s}, {dtype})"

# Each field is an argument by its name in the schema, or the first result's shape or dtype, or
# one that a function here adds. A name may have its overload. Several texts are for the first
# results, and any others are lacking.
_TEXTS: dict[str, _Texts | Callable[[Op, dict[str, Any]], _Texts]] = {
    **{f"_scaled_dot_product_{it}": _attention for it in FUSED_ATTENTIONS},
    **dict.fromkeys(UPSAMPLINGS, _upsampling),
    **dict.fromkeys(("_embedding_bag", "_embedding_bag_forward_only"), _embedding_bag),
    "threshold_backward": "where({self} <= {threshold}, 0, {grad_output})",
    **dict.fromkeys(("empty", "empty_like", "new_empty"), "empty({shape}, {dtype})"),
    **dict.fromkeys(("empty_strided", "new_empty_strided"), "empty({shape}, {dtype})"),
    **dict.fromkeys(("zeros", "zeros_like", "new_zeros", "zero"), "zeros({shape}, {dtype})"),
    **dict.fromkeys(("ones", "ones_like", "new_ones"), "ones({shape}, {dtype})"),
    **dict.fromkeys(("full", "full_like", "new_full"), _FILLED % "fill_value"),
    "empty_permuted": "empty({shape}, {dtype})",
    "_efficientzerotensor": "zeros({shape}, {dtype})",
    "scalar_tensor": _FILLED % "s",
    "fill.Scalar": _FILLED % "value",
    "fill.Tensor": "{value}.to({dtype}).expand({shape})",
    "arange.default": "arange({end}, dtype={dtype})",
    "arange.start": "arange({start}, {end}, dtype={dtype})",
    "arange.start_step": "arange({start}, {end}, {step}, dtype={dtype})",
    "eye": "eye(*{shape}, dtype={dtype})",
    "copy": "{src}.to({dtype}).expand({shape})",
    "_to_copy": "{self}.to({dtype})",
    **dict.fromkeys(("clone", "alias", "detach", "lift_fresh", "lift_fresh_copy"), "{self}"),
    **dict.fromkeys(("view.default", "_unsafe_view", "_reshape_alias"), "{self}.reshape({shape})"),
    **dict.fromkeys(("squeeze", "unsqueeze"), "{self}.reshape({shape})"),
    "unfold": "{self}.unfold({dimension}, {size}, {step})",
    "expand": "{self}.expand({shape})",
    "_conj_physical": "conj({self})",
    "__lshift__": "{self} << {other}",
    "__rshift__": "{self} >> {other}",
    "rsub": "sub({other}, {self}, alpha={alpha})",
    "max.default": "amax({self})",
    "min.default": "amin({self})",
    "special_i1": "i1({self})",
    "special_zeta": "zeta({self}, {other})",
    "log_sigmoid_forward": ("logsigmoid({self})",),
    "log_sigmoid_backward": "{grad_output} * sigmoid(-{self})",
    "_prelu_kernel": "where({self} > 0, {self}, {weight} * {self})",
    "_safe_softmax": _safe_softmax,
    "var_mean": (
        "var({self}, {dim}, correction={correction}, keepdim={keepdim})",
        "mean({self}, {dim}, {keepdim})",
    ),
    "linalg_vector_norm": "vector_norm({self}.to({dtype}), {ord}, {dim}, {keepdim})",
    "mse_loss": "mse_loss({self}, {target}, reduction={reduction})",
    "smooth_l1_loss": "smooth_l1_loss({self}, {target}, reduction={reduction}, beta={beta})",
    "huber_loss": "huber_loss({self}, {target}, reduction={reduction}, delta={delta})",
    "binary_cross_entropy": (
        "binary_cross_entropy({self}, {target}, {weight}, reduction={reduction})"
    ),
    "binary_cross_entropy_with_logits": (
        "binary_cross_entropy_with_logits({self}, {target}, {weight}, reduction={reduction}, "
        "pos_weight={pos_weight})"
    ),
    "index_add": "index_add({self}, {dim}, {index}, {source}, alpha={alpha})",
    "masked_scatter": "masked_scatter({self}, {mask}, {source})",
    "_unsafe_index": "torch.ops.aten.index({self}, {indices})",
    **dict.fromkeys(
        ("_unsafe_index_put", "_index_put_impl"),
        "torch.ops.aten.index_put({self}, {indices}, {values}, {accumulate})",
    ),
    "repeat_interleave": "repeat_interleave(arange({repeats}.numel(), dtype={dtype}), {repeats})",
    "sort.stable": "sort({self}, dim={dim}, descending={descending}, stable={stable})",
    "_adaptive_avg_pool3d": "adaptive_avg_pool3d({self}, {output_size})",
    "grid_sampler_3d": (
        "grid_sample({input}, {grid}, ['bilinear', 'nearest'][{interpolation_mode}], "
        "['zeros', 'border', 'reflection'][{padding_mode}], {align_corners})"
    ),
    "masked_select": _masked_select,
    "signbit": "copysign(1, {self}) < 0",
    "scatter.reduce": "scatter({self}, {dim}, {index}, {src}, reduce={reduce})",
    "linalg_solve_triangular": _triangular_solve,
    "addmm": _addmm,
    "_int_mm": "matmul({self}, {mat2}, out=i32)",
    "_scaled_mm": (
        "scaled_mm({self}, {mat2}, {scale_a}, {scale_b}, bias={bias}, out_dtype={dtype}, "
        "use_fast_accum={use_fast_accum})"
    ),
}

_REDUCTIONS = ("none", "mean", "sum")
_OF_NO_VALUE = ("device", "layout", "pin_memory", "memory_format", "non_blocking")


def name_of(op: Op) -> str:
    """With its overload, as in add.Tensor."""
    return str(op.__name__)


def lookup(table: dict[str, Any], op: Op) -> Any:
    if op.namespace != "aten":
        return None
    return table.get(name_of(op)) or table.get(name_of(op).partition(".")[0])


def named_arguments(op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """All of them, by their names in the schema."""
    schema = op._schema.arguments
    named = {it.name: it.default_value for it in schema}
    return named | {it.name: value for it, value in zip(schema, args)} | kwargs


class Writer:
    """Spells the arguments of one statement, and collects its inputs."""

    def __init__(self, read: Callable[[Any], Value | None]) -> None:
        self.read = read
        self.inputs: list[Value] = []

    def spell(self, argument: Any) -> str:
        if isinstance(argument, (list, tuple)):
            return f"[{', '.join(map(self.spell, argument))}]"
        if isinstance(argument, torch.dtype):
            return "{dtype}"
        value = self.read(argument)
        if value is None:
            return spell_constant(argument)
        self.inputs.append(value)
        return f"{{{len(self.inputs) - 1}}}"

    def fill(self, text: str, fields: dict[str, Any]) -> str:
        if isinstance(fields.get("reduction"), int):
            fields = fields | {"reduction": _REDUCTIONS[fields["reduction"]]}
        parts = string.Formatter().parse(text)
        return "".join(start + (self.spell(fields[it]) if it else "") for start, it, _, _ in parts)

    def call(self, op: Op, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        spelt = [self.spell(it) for it in args]
        spelt += [
            f"{key}={self.spell(it)}" for key, it in kwargs.items() if key not in _OF_NO_VALUE
        ]
        return f"torch.ops.aten.{name_of(op).partition('.')[0]}({', '.join(spelt)})"


@functools.cache
def is_statement(op: Op) -> bool:
    is_core = op.namespace == "aten" and torch.Tag.core in op.tags
    return is_core or bool(lookup(dict.fromkeys(_AS_THEY_ARE.split(), True) | _TEXTS, op))


def rounds_inside(op: Op, args: tuple[Any, ...]) -> bool:
    """A CPU keeps some steps of these in a half dtype, so they are recorded by their steps."""
    name = name_of(op)
    if name == "native_batch_norm.default":
        is_usual = args[0].is_contiguous() or (
            args[0].ndim > 3 and args[0].movedim(1, -1).is_contiguous()
        )
    elif name in ("_softmax.default", "_log_softmax.default", "logsumexp.default"):
        is_usual = name == "_softmax.default" and args[1] in (-1, args[0].ndim - 1)
    else:
        return False
    return bool(not is_usual and args[0].is_cpu and args[0].element_size() == 2 and args[0].numel())


def texts_of(op: Op, fields: dict[str, Any]) -> _Texts | None:
    """None for an op that is written as it is called."""
    found = lookup(_TEXTS, op)
    texts: _Texts | None = found(op, fields) if callable(found) else found
    return texts


def fields_of(op: Op, args: tuple[Any, ...], kwargs: dict[str, Any], first: Tensor) -> Any:
    return named_arguments(op, args, kwargs) | {
        "first": first,
        "shape": first.shape,
        "dtype": first.dtype,
    }
