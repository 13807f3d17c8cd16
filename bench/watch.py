#!/usr/bin/env python3
"""Trains two public models under nanhound.watch, and times it on one. Needs `transformers`.

Exits with 1 if the watch raises an alarm, changes a bit of a parameter, or costs over 1.5 times the
plain step. The models come from the Hugging Face hub, unless folders are given.
"""

import argparse
import contextlib
import copy
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import nanhound
import torch
import transformers

MOST_COST = 1.5
Batch = Callable[[], dict[str, Any]]


def text_batch() -> dict[str, Any]:
    """Two sequences of 128 tokens, one of them padded."""
    tokens = torch.randint(0, 50257, (2, 128))
    mask = torch.ones_like(tokens)
    mask[1, 100:] = 0
    labels = tokens.masked_fill(mask == 0, -100)
    return {"input_ids": tokens, "attention_mask": mask, "labels": labels}


def image_batch() -> dict[str, Any]:
    return {"pixel_values": torch.randn(2, 3, 224, 224), "labels": torch.randint(0, 1000, (2,))}


class Training:
    def __init__(self, model: Any, batch: Batch, is_bf16: bool) -> None:
        self.model = copy.deepcopy(model).train()
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-5)
        self.batch = batch
        self.is_bf16 = is_bf16

    def step(self) -> None:
        self.optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=self.is_bf16):
            loss = self.model(**self.batch()).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()


def is_silent_and_unchanged(name: str, model: Any, batch: Batch, is_bf16: bool, steps: int) -> bool:
    states = []
    for is_watched in (False, True):
        training = Training(model, batch, is_bf16)
        torch.manual_seed(0)
        watch = nanhound.watch(training.model, on_error="log")
        with watch if is_watched else contextlib.nullcontext([]) as errors:
            for _ in range(steps):
                training.step()
        states.append(training.model.state_dict())
    changed = sum(not torch.equal(value, states[1][key]) for key, value in states[0].items())
    dtype = "bf16 autocast" if is_bf16 else "f32"
    print(f"{name}, {dtype}: {len(errors)} alarms in {steps} steps, {changed} tensors differ")
    return not errors and not changed


def cost(model: Any, steps: int) -> float:
    """Each watched step has a block of its own, and so pays for entering and leaving it."""
    training = Training(model, text_batch, is_bf16=False)
    seconds: dict[bool, list[float]] = {False: [], True: []}
    for _ in range(1 + steps):
        for is_watched, times in seconds.items():
            start = time.perf_counter()
            with nanhound.watch(training.model) if is_watched else contextlib.nullcontext():
                training.step()
            times.append(time.perf_counter() - start)
    plain, watched = (statistics.median(times[1:]) for times in seconds.values())
    print(
        f"median of {steps}: plain {plain:.2f} s, watched {watched:.2f} s: {watched / plain:.2f}x"
    )
    return watched / plain


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text-model", default="distilbert/distilgpt2")
    parser.add_argument("--image-model", default="microsoft/resnet-50")
    parser.add_argument("--healthy-steps", type=int, default=3)
    parser.add_argument("--timed-steps", type=int, default=11)
    options = parser.parse_args()
    text = transformers.AutoModelForCausalLM.from_pretrained(options.text_model)
    image = transformers.AutoModelForImageClassification.from_pretrained(options.image_model)
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads")
    models = [(options.text_model, text, text_batch), (options.image_model, image, image_batch)]
    held = [
        is_silent_and_unchanged(*model, is_bf16, options.healthy_steps)
        for model in (models if options.healthy_steps else [])
        for is_bf16 in (False, True)
    ]
    if options.timed_steps:
        held.append(cost(text, options.timed_steps) <= MOST_COST)
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
