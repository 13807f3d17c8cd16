"""Times audit and compare on distilgpt2, beside the plain work. Needs transformers."""

import copy
import time
from collections.abc import Callable

import nanhound
import torch
import zoo


def seconds_of(work: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def show(
    what: str, target: int, checked: Callable[[], object], plain: Callable[[], object]
) -> None:
    ours, theirs = seconds_of(checked, 1), seconds_of(plain, 4)
    ratio = f"{ours / theirs:.1f} times as long, from {ours:.1f} s and {theirs:.2f} s"
    print(f"{what}: {ratio}; the target is {target}", flush=True)


def main() -> None:
    model, batch = zoo.load("distilgpt2"), zoo.batch_of("distilgpt2", 128)
    narrow, tokens = copy.deepcopy(model).bfloat16(), batch["input_ids"]
    with torch.no_grad():
        show(
            "compare", 20, lambda: nanhound.compare(narrow, model, (tokens,)), lambda: model(tokens)
        )
    optimizer = torch.optim.AdamW(model.train().parameters(), 1e-5)

    def step() -> None:
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()

    step()
    show("audit", 10, nanhound.audit(model)(step), step)


if __name__ == "__main__":
    main()
