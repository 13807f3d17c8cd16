"""A user's tests. scripts/test-wheel runs them outside the checkout, with only the wheel's help."""

import shutil
import subprocess
from pathlib import Path

import nanhound
import numpy as np
import pytest

HERE = Path(__file__).parent


def fuzz(backend, out):
    command = ["nanhound", "fuzz", "-b", backend, "--out", out, "--runs", "200", "--max-dim", "20"]
    return subprocess.run([*command, "--seed", "1", "--fail-on", "suspect"]).returncode


def test_a_product_is_judged():
    a, b = np.random.default_rng(0).standard_normal((2, 64, 64), np.float32)
    nanhound.assert_correct(a @ b, "a @ b", a=a, b=b)
    with pytest.raises(AssertionError, match="the last term left out"):
        nanhound.assert_correct(a[:, :-1] @ b[:-1], "a @ b", a=a, b=b)


@pytest.mark.parametrize(("exp", "status"), [("expf", 0), ("exp2f", 1)])
def test_a_plugin_is_fuzzed(tmp_path, exp, status):
    source = tmp_path / "kernels.c"
    source.write_text((HERE / "kernels.c").read_text().replace("expf", exp))
    plugin = tmp_path / "kernels.so"
    compiler = ["cc", "-shared", "-fPIC", "-I", nanhound.get_include()]
    subprocess.run([*compiler, "-o", plugin, source, "-lm"], check=True)
    assert fuzz(f"plugin:{plugin}", tmp_path / "campaign") == status


def test_the_cuda_backend_lacks_only_what_the_machine_does(tmp_path):
    command = ["nanhound", "fuzz", "-b", "cuda", "--out", tmp_path, "--runs", "20", "--seed", "1"]
    done = subprocess.run(command, capture_output=True, text=True)
    if not shutil.which("nvcc"):
        assert "without the CUDA toolkit" in done.stdout
    elif not shutil.which("nvidia-smi"):
        assert done.returncode == 3 and "unavailable: no driver\n" in done.stdout
    else:
        assert done.returncode == 0


def test_python_kernels_are_fuzzed(tmp_path):
    assert fuzz(f"python:{HERE / 'kernels.py'}", tmp_path) == 0
