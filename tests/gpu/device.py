"""What the Python tests on a GPU share. They keep what they write in the current folder.

With TEST_DEVICE=cpu they run on the host, so that they are known to work before they meet a GPU.
"""

import json
import os
import signal
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "python"))
from packages import SKIPPED, main, needs  # noqa: E402

__all__ = ["DEVICE", "ROOT", "DeviceTest", "main", "needs", "require"]

DEVICE = os.environ.get("TEST_DEVICE", "cuda")
# As an exception, the signal also ends the command that a test is waiting for.
signal.signal(signal.SIGTERM, signal.default_int_handler)


def require(*packages):
    """Ends the run as skipped unless it has these, and PyTorch sees the device."""
    try:
        torch = __import__("torch")
        for name in packages:
            __import__(name)
    except ImportError as error:
        print(f"skipped: {error}")
        sys.exit(SKIPPED)
    if DEVICE == "cuda" and not torch.cuda.is_available():
        print(f"skipped: PyTorch {torch.__version__} finds no CUDA device")
        sys.exit(SKIPPED)
    name = torch.cuda.get_device_name() if DEVICE == "cuda" else "the host"
    print(f"PyTorch {torch.__version__} on {name}", flush=True)


class DeviceTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        sys.modules["torch"].manual_seed(0)

    def randn(self, *shape, dtype=None):
        return sys.modules["torch"].randn(*shape).to(DEVICE, dtype)

    def record(self, status, *arguments, **variables):
        """The command's JSON. Its text goes to the log."""
        command = ["nanhound", *map(str, arguments), "--json", "-"]
        done = subprocess.run(command, stdout=subprocess.PIPE, env={**os.environ, **variables})
        self.assertEqual(done.returncode, status, command)
        return json.loads(done.stdout)
