"""audit, compare and headroom, on small models that need no download."""

import copy

from device import DEVICE, DeviceTest, main, require

require("numpy")
import torch  # noqa: E402
from nanhound import audit, compare, headroom  # noqa: E402
from small_models import FAULTS, copy_in, fused_attention, plant, transformer  # noqa: E402
from torch import nn  # noqa: E402

DTYPES = torch.float32, torch.float16, torch.bfloat16


def healthy_models():
    model, tokens = transformer()
    model.blocks[1].attention.mix = fused_attention
    yield model, tokens
    layers = nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 16, 3)
    yield nn.Sequential(*layers, nn.MaxPool2d(2)), torch.randn(2, 3, 12, 12)


class Models(DeviceTest):
    def test_a_training_step_draws_no_alarm(self):
        for model, x in healthy_models():
            for dtype in DTYPES:
                own = copy_in(model, dtype).to(DEVICE)
                optimizer = torch.optim.AdamW(own.parameters(), eps=1e-4)
                with self.subTest(type(model).__name__, dtype=dtype), audit(own) as found:
                    own(x.to(DEVICE, dtype if x.is_floating_point() else None)).std().backward()
                    optimizer.step()
                    self.assertGreater(found.share, 0.95, found)

    def test_the_device_differs_from_the_host_only_by_rounding(self):
        for model, x in healthy_models():
            for dtype in DTYPES:
                with self.subTest(type(model).__name__, dtype=dtype):
                    comparison = compare(copy_in(model, dtype).to(DEVICE), model, (x,))
                    print(comparison)
                    self.assertEqual(comparison.wrong, [])

    def test_each_fault_is_put_in_its_module(self):
        model, tokens = transformer()
        for fault in FAULTS:
            candidate = copy.deepcopy(model).to(DEVICE)
            name = plant(candidate, fault)
            with self.subTest(fault):
                self.assertEqual(compare(candidate, model, (tokens,)).wrong, [name])

    def test_headroom_is_that_of_the_host(self):
        model, tokens = transformer()
        least = headroom(model, (tokens,))[0].margin
        self.assertAlmostEqual(headroom(model.to(DEVICE), (tokens.to(DEVICE),))[0].margin, least, 0)


if __name__ == "__main__":
    main()
