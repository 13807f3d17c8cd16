"""The bundle's command, on the double. `test_check.py --whole` times it all, with slow starts."""

import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOUBLE = Path(os.environ["NANHOUND"]).resolve().parent

# The double's command refuses the name cuda.
RENAMING = f"""#!/bin/sh
for word; do
    shift
    case $word in cuda | cuda,*) word=double${{word#cuda}} ;; esac
    set -- "$@" "$word"
done
exec '{DOUBLE}/nanhound' "$@"
"""


def start_check(folder, *arguments, **variables):
    bundle = folder / "bundle"
    (bundle / "bin").mkdir(parents=True)
    for name in ("check", "modes"):
        shutil.copy(ROOT / "tests" / "gpu" / name, bundle)
    for name in ("cases", "python", "tests"):
        (bundle / name).symlink_to(ROOT / name)
    for name in ("probe", "routines"):
        (bundle / "bin" / f"nanhound-gpu-{name}").symlink_to(DOUBLE / name)
    (bundle / "bin" / "nanhound").write_text(RENAMING)
    (bundle / "bin" / "nanhound").chmod(0o755)
    return subprocess.Popen(
        [bundle / "check", *arguments],
        cwd=folder,
        env={**os.environ, **variables},
        stdout=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
    )


class Check(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def archived(self, name):
        (path,) = self.folder.glob("nanhound-results-*.tar.gz")
        with tarfile.open(path) as archive:
            return (
                archive.extractfile(f"{path.name.removesuffix('.tar.gz')}/{name}").read().decode()
            )

    def outcomes(self):
        return {
            line.split()[1]: line.split()[0] for line in self.archived("summary.txt").splitlines()
        }

    def test_one_stage_runs_alone(self):
        with start_check(self.folder, "cuda-probe") as check:
            self.assertEqual(check.communicate() and check.returncode, 0)
        self.assertEqual(self.outcomes(), {"cuda-probe": "ok"})
        self.assertIn("test double", self.archived("cuda-probe.txt"))

    def test_a_failure_stops_no_other_stage(self):
        stages = ("cuda-probe", "cuda-routines", "cpu-campaign")
        with start_check(self.folder, *stages, TEST_CUDA="idles:cublasNrm2Ex") as check:
            self.assertEqual(check.communicate() and check.returncode, 1)
        self.assertEqual(self.outcomes()["cuda-routines"], "FAILED")
        self.assertEqual(self.outcomes()["cpu-campaign"], "ok")
        self.assertRegex(self.archived("cuda-routines.txt"), r"Checks: \d\d, Failures: 2,")

    def test_bad_usage_runs_nothing(self):
        for k, (option, python) in enumerate([("1s", "venv/bin/pyhton"), ("soon", "python3")]):
            arguments = ("--time", option, "python-tensors")
            with start_check(self.folder / str(k), *arguments, NANHOUND_PYTHON=python) as check:
                self.assertEqual(check.communicate() and check.returncode, 2)

    def test_a_python_that_was_named_and_lacks_torch_is_no_skip(self):
        (self.folder / "venv").mkdir()
        (self.folder / "venv" / "python").write_text("#!/bin/sh\necho started; exit 1\n")
        (self.folder / "venv" / "python").chmod(0o755)
        with start_check(self.folder, "python-tensors", NANHOUND_PYTHON="venv/python") as check:
            self.assertEqual(check.communicate() and check.returncode, 1)
        self.assertIn("started", self.archived("python-tensors.txt"))

    def stop_halfway(self, stop):
        """A runner archives one stage before it starts the next."""
        stages = ("cuda-campaign", "cuda-probe", "cpu-campaign")
        with start_check(self.folder, "--time", "1h", *stages) as check:
            next(line for line in check.stdout if "cpu-campaign" in line)
            stop(check.pid)
            check.communicate()
        self.assertEqual(self.outcomes()["cuda-probe"], "ok")
        return check.returncode

    def test_it_leaves_its_results_when_it_is_told_to_stop(self):
        self.assertEqual(self.stop_halfway(lambda pid: os.kill(pid, signal.SIGTERM)), 1)
        self.assertEqual(self.outcomes()["cuda-campaign"], "STOPPED")

    def test_it_leaves_its_results_when_it_is_killed(self):
        self.stop_halfway(lambda pid: os.killpg(pid, signal.SIGKILL))


if __name__ == "__main__":
    if sys.argv[1:] == ["--whole"]:
        with tempfile.TemporaryDirectory() as scratch:
            print(start_check(Path(scratch), TEST_CUDA="waits:cudaSetDevice").communicate()[0])
    else:
        unittest.main()
