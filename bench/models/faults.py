"""Plants 30 faults in public models, each in one module, and counts where compare puts them.

Needs transformers. To save time each model has two blocks, no head and frozen embeddings.
"""

import copy
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import nanhound
import torch
import torch.nn.functional as F
import zoo

Plant = Callable[[Any], object]


def forward(function: Callable[..., Any]) -> Plant:
    return lambda module: setattr(module, "forward", function)


def member(name: str, change: Callable[[Any], Any]) -> Plant:
    return lambda module: setattr(module, name, change(getattr(module, name)))


def result(change: Callable[[Any], Any]) -> Plant:
    return lambda module: module.register_forward_hook(lambda _, args, it: change(it))


def argument(change: Callable[[Any], Any]) -> Plant:
    return lambda module: module.register_forward_pre_hook(lambda _, args: change(*args))


def scaled(x: Any) -> Any:
    return x * 1.02


def without_tail(x: Any) -> Any:
    return F.pad(x[..., :-8], (0, 8))


def steeper_gradient(x: Any) -> Any:
    return x + (x - x.detach()) * 0.05


def no_mask(module: Any) -> None:
    module.is_causal = False
    module.register_forward_pre_hook(
        lambda _, args, kwargs: (args, kwargs | {"attention_mask": None}), with_kwargs=True
    )


def narrow_accumulator(module: Any) -> None:
    weight = module.weight if isinstance(module, torch.nn.Linear) else module.weight.T

    def summed(x: Any) -> Any:
        total = 0 if module.bias is None else module.bias.bfloat16()
        for part, weights in zip(x.split(16, -1), weight.split(16, -1)):
            total = total + F.linear(part, weights).bfloat16()
        return total.to(x.dtype)

    module.forward = summed


def constant_statistics(module: Any) -> None:
    """The gradient leaves out the terms of the mean and the variance."""

    def normalised(x: Any) -> Any:
        wide = x.float()
        variance, mean = torch.var_mean(wide.detach(), -1, correction=0, keepdim=True)
        y = (wide - mean) * (variance + module.eps).rsqrt()
        return (y * module.weight + module.bias).to(x.dtype)

    module.forward = normalised


FAULTS: dict[str, list[tuple[str, str, Plant]]] = {
    "distilgpt2": [
        ("an activation", "h.0.mlp.act", forward(lambda x: x * (1.702 * x).sigmoid())),
        ("an activation", "h.1.mlp.act", forward(F.gelu)),
        ("an eps", "h.0.ln_1", member("eps", lambda _: 1e-3)),
        ("an eps", "h.1.ln_2", member("eps", lambda _: 1e-2)),
        ("a scale", "h.1.mlp.c_fc", result(scaled)),
        ("a scale", "h.0.attn", member("scaling", scaled)),
        ("a mask", "h.1.attn", no_mask),
        ("a tail", "h.0.mlp.c_proj", argument(without_tail)),
        ("an accumulator", "h.1.mlp.c_proj", narrow_accumulator),
        ("a backward pass", "h.0.ln_2", constant_statistics),
        ("a backward pass", "h.1.mlp.act", result(steeper_gradient)),
    ],
    "smollm2": [
        ("an activation", "layers.0.mlp.act_fn", forward(F.gelu)),
        ("an eps", "layers.0.input_layernorm", member("variance_epsilon", lambda _: 1e-3)),
        ("an eps", "layers.1.input_layernorm", member("variance_epsilon", lambda _: 1e-6)),
        ("a scale", "layers.1.self_attn", member("scaling", scaled)),
        ("a scale", "layers.0.post_attention_layernorm", result(scaled)),
        ("a scale", "layers.1.mlp", result(scaled)),
        ("a mask", "layers.0.self_attn", no_mask),
        ("a tail", "layers.1.self_attn.o_proj", argument(without_tail)),
        ("an accumulator", "layers.0.mlp.down_proj", narrow_accumulator),
        ("a backward pass", "layers.1.self_attn.k_proj", result(steeper_gradient)),
        ("a backward pass", "layers.0.mlp.up_proj", argument(torch.Tensor.detach)),
    ],
    "t5-small": [
        ("an activation", "block.0.layer.1.DenseReluDense.act", forward(F.leaky_relu)),
        ("an eps", "block.0.layer.0.layer_norm", member("variance_epsilon", lambda _: 1.0)),
        ("a scale", "block.1.layer.0.SelfAttention.v", result(scaled)),
        ("a scale", "block.1.layer.1", result(scaled)),
        ("a tail", "block.1.layer.1.DenseReluDense.wi", argument(without_tail)),
        ("a tail", "final_layer_norm", result(without_tail)),
        ("an accumulator", "block.0.layer.1.DenseReluDense.wo", narrow_accumulator),
        ("a backward pass", "block.0.layer.1.layer_norm", result(steeper_gradient)),
    ],
}


def shortened(name: str) -> Any:
    model = zoo.load(name)
    model = model.encoder if name == "t5-small" else model.base_model
    blocks = next(it for it in model.children() if isinstance(it, torch.nn.ModuleList))
    del blocks[2:]
    model.get_input_embeddings().requires_grad_(False)
    return model


def main() -> int:
    counts: Counter[tuple[str, str]] = Counter()
    for name, faults in FAULTS.items():
        reference, batch = shortened(name), zoo.batch_of(name, 16)
        del batch["labels"]
        for kind, module, plant in faults:
            for dtype in torch.float32, torch.bfloat16:
                candidate = copy.deepcopy(reference).to(dtype)
                plant(candidate.get_submodule(module))
                with torch.set_grad_enabled("backward" in kind):
                    wrong = nanhound.compare(candidate, reference, (), batch).wrong
                outcome = "found" if wrong == [module] else "misplaced" if wrong else "missed"
                counts[str(dtype), outcome] += 1
                if outcome != "found":
                    print(f"{outcome}: {kind} in {module} of {name}, {dtype}", *wrong, flush=True)
    for (dtype, outcome), count in sorted(counts.items()):
        print(f"{dtype}: {count} {outcome}")
    return int(any(outcome == "misplaced" for _, outcome in counts))


if __name__ == "__main__":
    sys.exit(main())
