"""assert_correct as a guest in its caller's process."""

import functools
import os
import resource
import signal
import sys
import threading
import time
import traceback
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from nanhound import assert_correct
from packages import main, needs
from test_assert_correct import OnlyDLPack


def in_child(test):
    """Runs the test after a fork, so that its limits and handlers end with it."""

    @functools.wraps(test)
    def run(self):
        child = os.fork()
        if child == 0:
            try:
                signal.alarm(600)  # or a call that cannot be stopped would outlive the tests
                test(self)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    return run


def lower_limit(kind, value):
    resource.setrlimit(kind, (value, resource.getrlimit(kind)[1]))


def mapped_bytes():
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def signal_during_the_call(number):
    """Starts a thread that sends the signal once it sees this one inside the library. Python no
    longer takes the GIL from a thread, so that happens only if the call gives it up."""
    caller = threading.get_ident()

    def wait_and_send():
        while sys._current_frames()[caller].f_code.co_name != "check":
            time.sleep(0.001)
        os.kill(os.getpid(), number)

    sys.setswitchinterval(1000)
    threading.Thread(target=wait_and_send, daemon=True).start()


@needs("numpy")
class InProcess(unittest.TestCase):
    def setUp(self):
        import numpy as np

        self.np = np
        self.a, self.b = np.random.default_rng(0).standard_normal((2, 128, 128), np.float32)
        self.right, self.wrong = self.a @ self.b, self.a[:, :-1] @ self.b[:-1]
        os.environ["NANHOUND_THREADS"] = "2"
        self.judge_both()

    def judge_both(self):
        assert_correct(self.right, "a @ b", a=self.a, b=self.b)
        with self.assertRaisesRegex(AssertionError, "the last term left out"):
            assert_correct(self.wrong, "a @ b", a=self.a, b=self.b)

    def judge_for_hours(self):
        x = self.np.ones((2_000_000, 1), "f4")
        assert_correct(x.sum(), "sum(sin(x * x.T))", x=x)

    @in_child
    def test_no_file_is_opened_and_no_child_is_started(self):
        lower_limit(resource.RLIMIT_NOFILE, 0)
        self.judge_both()
        self.assertEqual(resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt, 0)
        self.assertRaises(ChildProcessError, os.waitpid, -1, os.WNOHANG)

    def assert_not_copied(self, lend):
        x = self.np.full((4096, 4096), 3, "f4")
        got, lent = x.sum(1), lend(x)
        before = peak_bytes()
        assert_correct(got, "sum(x, 1)", x=lent)
        self.assertLess(peak_bytes() - before, x.nbytes // 2)

    @in_child
    def test_a_dense_array_is_not_copied(self):
        self.assert_not_copied(self.np.asarray)

    @in_child
    def test_a_dense_dlpack_array_is_not_copied(self):
        self.assert_not_copied(OnlyDLPack)

    @needs("torch")
    @in_child
    def test_a_dense_tensor_that_needs_gradients_is_not_copied(self):
        import torch

        self.assert_not_copied(lambda it: torch.from_numpy(it).requires_grad_())

    @in_child
    def test_another_thread_runs_and_its_ctrl_c_ends_the_call(self):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal_during_the_call(signal.SIGINT)
        self.assertRaises(KeyboardInterrupt, self.judge_for_hours)
        self.judge_both()

    @in_child
    def test_a_handler_may_judge_too_and_raise_its_own_exception(self):
        def time_out(*_):
            self.judge_both()
            raise TimeoutError

        signal.signal(signal.SIGUSR1, time_out)
        signal_during_the_call(signal.SIGUSR1)
        self.assertRaises(TimeoutError, self.judge_for_hours)

    @in_child
    def test_too_little_memory_is_a_memory_error(self):
        one = self.np.float32(1)
        lower_limit(resource.RLIMIT_AS, mapped_bytes() + (1 << 30))
        with self.assertRaisesRegex(MemoryError, "memory"):
            assert_correct(one, "x = randn([1000000000]); x[0] = 0; sum(x) + a", a=one)
        self.judge_both()

    @in_child
    def test_a_forked_child_judges_with_threads_as_its_parent_did(self):
        self.judge_both()

    def test_other_threads_judge_at_once(self):
        with ThreadPoolExecutor(4) as pool:
            for call in [pool.submit(self.judge_both) for _ in range(8)]:
                call.result()


if __name__ == "__main__":
    main()
