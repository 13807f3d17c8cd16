"""A Python backend that cannot run says why, and what to do. These need no framework."""

import os
import unittest
from unittest import mock

from command import CommandTest

RUN = ["run", "-e", "y = ones([1]) * 2", "-b"]


class Unavailable(CommandTest):
    def test_a_missing_framework_is_named_with_the_remedy(self):
        (self.folder / "torch.py").write_text("raise ModuleNotFoundError('no torch', name='torch')")
        with mock.patch.dict(os.environ, PYTHONPATH=str(self.folder)):
            for backend in ["torch", "torch:cuda"]:
                self.assertIn("-m pip install torch", self.said(3, *RUN, backend))

    def test_a_python_that_does_not_work_is_named(self):
        for program, reason in [("./absent", "cannot be run"), ("false", "exited with status 1")]:
            with mock.patch.dict(os.environ, NANHOUND_PYTHON=program):
                said = self.said(3, *RUN, "numpy")
            self.assertIn(f"{program} {reason}; set NANHOUND_PYTHON", said)

    def test_a_file_that_does_not_load_is_unavailable_with_the_reason(self):
        self.assertIn("cannot read absent.py", self.said(3, *RUN, "python:absent.py"))
        for source, reason in [
            ("def mul(a, b:", "k.py:1: SyntaxError"),
            ("\n1 / 0", "k.py:2: ZeroDivisionError"),
            ("raise SystemExit(0)", "SystemExit"),
            ("import absent_package", "pip install absent_package"),
            ("import os; os.abort()", "signal 6"),
            ("FRAMEWORK = 'jax'", "no framework 'jax'"),
            ("import nanhound; nanhound.kernel('x', 'x[n]', dtypes=['f16'])", "one string"),
        ]:
            with self.subTest(reason):
                (self.folder / "k.py").write_text(source)
                self.assertIn(reason, self.said(3, *RUN, "python:k.py"))

    def test_a_wrong_name_is_bad_usage(self):
        self.assertIn("python:kernels.py", self.said(2, *RUN, "python"))
        self.assertIn("cpu or cuda", self.said(2, *RUN, "torch:tpu"))


if __name__ == "__main__":
    unittest.main()
