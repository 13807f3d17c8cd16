"""The CTC loss and its gradient, by the recursions of Graves et al. (ICML 2006)."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import torch

from .memory import Tensor
from .statements import Op


def _numbers(integers: Any) -> Any:
    return integers.tolist() if torch.is_tensor(integers) else integers


def _samples(it: dict[str, Any]) -> Iterator[tuple[Tensor, list[int]]]:
    """The logarithms of each sample's probabilities, and its labels with a blank around each."""
    targets, lengths = _numbers(it["targets"]), _numbers(it["target_lengths"])
    starts = itertools.accumulate(lengths, initial=0)
    for i, (start, length, steps) in enumerate(zip(starts, lengths, _numbers(it["input_lengths"]))):
        labels = targets[i][:length] if it["targets"].ndim == 2 else targets[start : start + length]
        states = [it["blank"], *(state for label in labels for state in (label, it["blank"]))]
        yield it["log_probs"][:steps, i], states


def _paths(log_probs: Tensor, states: list[int]) -> Tensor:
    """By step and state: the logarithm of the probability of arriving there, before it emits."""
    count = len(states)

    def sources(s: int) -> list[int]:
        may_skip = s >= 2 and states[s] != states[s - 2]
        return [s, s - 1 if s else count, s - 2 if may_skip else count]

    table = torch.tensor([sources(s) for s in range(count)], device=log_probs.device)
    emitted = log_probs[:, torch.tensor(states, device=log_probs.device)]
    never = log_probs.new_full([1], -math.inf)
    rows = [log_probs.new_tensor([0 if s < 2 else -math.inf for s in range(count)])]
    for step in emitted[:-1]:
        rows.append(torch.cat([rows[-1] + step, never])[table].logsumexp(1))
    return torch.stack(rows)


def _loss_of(log_probs: Tensor, states: list[int], paths: Tensor) -> Tensor:
    ends = torch.tensor(states[-2:], device=log_probs.device)
    return -(paths[-1, -2:] + log_probs[-1, ends]).logsumexp(0)


def loss(op: Op, it: dict[str, Any]) -> Any:
    if 0 in _numbers(it["input_lengths"]):
        return NotImplemented
    return [torch.stack([_loss_of(*sample, _paths(*sample)) for sample in _samples(it)])]


def gradient(op: Op, it: dict[str, Any]) -> Any:
    """PyTorch adds the probabilities, which a log_softmax before the loss takes away again."""
    if 0 in _numbers(it["input_lengths"]):
        return NotImplemented
    steps, _, classes = it["log_probs"].shape
    columns = []
    for i, (log_probs, states) in enumerate(_samples(it)):
        if it["zero_infinity"] and it["neg_log_likelihood"][i].isinf():
            columns.append(log_probs.new_zeros(steps, classes))
            continue
        before = _paths(log_probs, states)
        after = _paths(log_probs.flip(0), states[::-1]).flip(0, 1)
        emits = log_probs.new_tensor([[state == c for c in range(classes)] for state in states])
        emitted = log_probs[:, torch.tensor(states, device=log_probs.device)]
        shares = (before + emitted + after + _loss_of(log_probs, states, before)).exp() @ emits
        own = (log_probs.exp() - shares) * it["grad"][i]
        columns.append(torch.cat([own, own.new_zeros(steps - len(own), classes)]))
    return torch.stack(columns, 1)
