"""nanhound.watch on the device, where the backward pass has a thread of its own."""

import copy
import inspect
import re
import tempfile
import warnings

from device import DEVICE, DeviceTest, main, require

require("numpy")
import torch  # noqa: E402
from broken_programs import PROGRAMS  # noqa: E402
from nanhound import NumericalError, watch  # noqa: E402
from torch import nn  # noqa: E402

# These are about the host's memory, its autocast or its kernel for attention.
HOST_ONLY = re.compile(r'\.numpy\(\)|Forgetful|"cpu"|an_infinite_key')


class Watch(DeviceTest):
    def test_each_broken_program_has_the_root_and_the_lines_that_it_has_on_the_host(self):
        warnings.simplefilter("ignore", UserWarning)
        for name, (program, first, root, _) in PROGRAMS.items():
            lines, start = inspect.getsourcelines(program)
            if HOST_ONLY.search("".join(lines)):
                continue
            with self.subTest(name), tempfile.TemporaryDirectory() as out:
                torch.manual_seed(0)
                raising = self.assertRaises(NumericalError)
                with raising as caught, torch.device(DEVICE), watch(out=out):
                    program()
                error = caught.exception
                found = [f"{it.kind} {it.cause}" for it in (error.first, error.root) if it]
                self.assertEqual(found, [first, root], str(error))
                for number, line in enumerate(lines, start):
                    for mark in re.findall("first|root", line.partition("#")[2]):
                        place = getattr(error, mark).place
                        self.assertRegex(place.line, rf"programs\.py:{number}$", str(error))

    def train(self, model, dtype):
        torch.manual_seed(1)
        optimizer = torch.optim.AdamW(model.parameters())
        scaler = torch.amp.GradScaler(DEVICE, enabled=dtype == torch.float16)
        for _ in range(4):
            optimizer.zero_grad()
            with torch.autocast(DEVICE, dtype, enabled=dtype is not None):
                loss = model(self.randn(4, 16, 64)).float().square().mean()
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
        return list(model.parameters())

    def test_healthy_training_draws_no_alarm_and_keeps_every_bit(self):
        for dtype in (None, torch.bfloat16, torch.float16):
            with self.subTest(dtype):
                model = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True).to(DEVICE)
                plain = self.train(copy.deepcopy(model), dtype)
                with watch(model):
                    watched = self.train(model, dtype)
                self.assertTrue(all(map(torch.equal, plain, watched)))


if __name__ == "__main__":
    main()
