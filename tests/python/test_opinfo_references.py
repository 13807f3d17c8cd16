"""Each OpInfo entry of PyTorch in f32 as a reference, for PyTorch's own result.

It takes two samples of each, or all with NANHOUND_OPINFO=all.
"""

import contextlib
import os
import random
import warnings

from nanhound import assert_correct
from packages import InFolder, main, needs

with contextlib.suppress(ImportError):
    import opinfo
    import torch

LEAST_JUDGED = 450

# docs/findings.md has each.
FAULTS = ("polygamma", "special.polygamma")


def is_judged(op, samples):
    """Raises AssertionError for an alarm."""
    for it in samples:

        def call(it=it):
            return op(it.input, *it.args, **it.kwargs)

        try:
            assert_correct(call(), call)
        except (ValueError, TypeError):
            return False
    return bool(samples)


@needs("torch", "expecttest", "hypothesis")
class Entries(InFolder):
    def test_most_are_judged_and_none_raises_a_false_alarm(self):
        warnings.simplefilter("ignore")
        judged = 0
        for op in opinfo.op_db:
            if torch.float32 not in op.supported_dtypes("cpu") or op.name in FAULTS:
                continue
            if op.name.startswith("jiterator"):  # only a GPU has it
                continue
            torch.manual_seed(0)
            samples = list(op.sample_inputs("cpu", torch.float32))
            if os.environ.get("NANHOUND_OPINFO") != "all":
                samples = random.Random(0).sample(samples, min(len(samples), 2))
            with self.subTest(opinfo.full_name(op)):
                judged += is_judged(op, samples)
        print(f"{judged} entries are judged")
        self.assertGreaterEqual(judged, LEAST_JUDGED)


if __name__ == "__main__":
    main()
