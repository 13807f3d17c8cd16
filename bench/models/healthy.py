"""Runs audit and compare on healthy public models, and exits 1 at any alarm. Needs transformers."""

import argparse
import copy
import itertools
import sys
import tempfile
from typing import Any

import nanhound
import torch
import zoo

MODES = ("f32", "bf16", "autocast")


def audited(model: Any, batch: zoo.Batch, autocast: Any) -> Any:
    dtype = next(model.parameters()).dtype
    batch = {key: it.to(dtype) if it.is_floating_point() else it for key, it in batch.items()}
    optimizer = torch.optim.AdamW(model.train().parameters(), 1e-5)
    with tempfile.TemporaryDirectory() as out, nanhound.audit(model, on_error="log", out=out) as it:
        with autocast:
            loss = model(**batch).loss
        loss.backward()
        optimizer.step()
    return it


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=zoo.NAMES, default=zoo.NAMES)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--only", choices=("audit", "compare"))
    parser.add_argument("--compile", action="store_true")
    arguments = parser.parse_args()
    alarms = 0
    for name, mode in itertools.product(arguments.models, arguments.modes):
        print(f"{name}, {mode}", flush=True)
        reference, batch = zoo.load(name), zoo.batch_of(name)
        model = copy.deepcopy(reference).to(torch.bfloat16 if mode == "bf16" else torch.float32)
        model = torch.compile(model) if arguments.compile else model
        autocast = torch.autocast("cpu", torch.bfloat16, enabled=mode == "autocast")
        if arguments.only != "audit":
            with autocast:
                comparison = nanhound.compare(model, reference, (), batch)
            print(f"nanhound.compare: {comparison}", flush=True)
            alarms += len(comparison.wrong)
        if arguments.only != "compare":
            alarms += len(audited(model, batch, autocast))
    print(f"{alarms} alarms")
    return int(alarms > 0)


if __name__ == "__main__":
    sys.exit(main())
