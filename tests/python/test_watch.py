"""nanhound.watch, on PyTorch itself."""

import copy
import functools
import gc
import inspect
import os
import re
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from nanhound import NumericalError, watch
from packages import main, needs
from tracing import TracingTest


@needs("torch", "numpy")
class WatchTest(TracingTest):
    def setUp(self):
        global torch, nn
        import torch
        from torch import nn

        super().setUp()
        torch.set_num_threads(1)
        torch.manual_seed(0)

    def error_of(self, program, *args, **options):
        with self.assertRaises(NumericalError) as caught, watch(*args, out=self.out, **options):
            program()
        return caught.exception


class Roots(WatchTest):
    def test_each_broken_program(self):
        from broken_programs import PROGRAMS

        warnings.simplefilter("ignore", UserWarning)
        for name, (program, first, root, says) in PROGRAMS.items():
            with self.subTest(name):
                torch.manual_seed(0)
                error = self.error_of(program)
                self.assert_names(error, first, root)
                for words in says:
                    self.assertIn(words, str(error))
                self.assert_marked_lines(program, error)

    def assert_marked_lines(self, program, error):
        lines, start = inspect.getsourcelines(program)
        for number, line in enumerate(lines, start):
            for mark in re.findall("first|root", line.partition("#")[2]):
                self.assertRegex(getattr(error, mark).place.line, rf"programs\.py:{number}$")

    def test_lines_are_right_with_backward_on_a_thread_of_its_own(self):
        """As on a GPU. Both threads are new, so that both number their nodes from 0."""
        from broken_programs import PROGRAMS
        from torch.utils._python_dispatch import _get_current_dispatch_mode

        engine = torch.autograd.Variable._execution_engine

        def on_new_thread(function):
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(function).result()

        def run_backward(backward, *args, **kwargs):
            def run(mode=_get_current_dispatch_mode()):  # noqa: B008
                with mode:
                    return engine.run_backward(*args, **kwargs)

            is_nested = torch._C._current_graph_task_id() >= 0
            if is_nested:
                return engine.run_backward(*args, **kwargs)
            return backward.submit(run).result()

        def error_of(program):
            with ThreadPoolExecutor(1) as backward:
                moved = mock.Mock(run_backward=functools.partial(run_backward, backward))
                with mock.patch.object(torch.autograd.Variable, "_execution_engine", moved):
                    return on_new_thread(lambda: self.error_of(program))

        programs = [program for name, (program, *_) in PROGRAMS.items() if "checkpoint" in name]
        self.assertEqual(len(programs), 3)
        for program in programs:
            with self.subTest(program.__name__):
                self.assert_marked_lines(program, error_of(program))

        def penalty():
            x = torch.zeros(3, requires_grad=True)
            for _ in range(20):
                x = x.neg()
            (gradient,) = torch.autograd.grad((x.abs() ** 1.5).sum(), x, create_graph=True)
            gradient.sum().backward()

        error = error_of(penalty)
        self.assertEqual(error.first.place.gradient_of, "", "no forward line made that node")

    def test_a_report_names_no_folder_of_this_machine(self):
        self.error_of(lambda: torch.zeros(3).log().sum().mul(0).item())
        files = [*Path(self.out).glob("*/report.html"), *Path(self.out).glob("*/repro.case")]
        self.assertEqual(len(files), 2)
        for path in files:
            self.assertNotIn(str(self.out), path.read_text())
            self.assertNotIn(str(Path(__file__).resolve().parent), path.read_text())

    def test_a_parameter_that_was_left_empty_before_the_block(self):
        for garbage in (float("nan"), 3e38):
            model = nn.Sequential(nn.Linear(300, 4), nn.Linear(4, 1))
            model[0].weight.data[2, 100:102] = garbage
            error = self.error_of(lambda m=model: m(torch.ones(1, 300)).sum().backward(), model)
            self.assertIn("is 0.weight uninitialised, as torch.empty leaves it", str(error))

    def test_the_root_outlasts_a_flood_of_nans(self):
        def program():
            x = (torch.ones(100, 100) - 2).log()
            for _ in range(1500):
                x = x * 2
            x.sum().item()

        error = self.error_of(program, history_bytes=1 << 20)
        self.assert_names(error, "nan domain", "nan domain")
        self.assertLess(len(str(error).splitlines()), 30)
        self.assertLess(len(error.case.read_text().splitlines()), 12)

    def test_a_chain_that_runs_past_history_says_so(self):
        error = self.error_of(lambda: (-torch.ones(1000)).log().exp().sum().item(), history_bytes=0)
        self.assertIn("runs past the history", str(error))
        self.assertEqual(error.chain[-1].op, "log")

    def test_a_dropped_result_is_told_of_while_its_origin_is_known(self):
        done = []

        def program():
            (torch.ones(1000) - 2).log() + 1
            for step in range(1000):
                done.append(step)
                torch.zeros(1000).log().exp()

        error = self.error_of(program, history_bytes=1 << 20)
        self.assertEqual(error.first.cause, "domain")
        self.assertLess(len(done), 1000)

    def test_a_write_that_is_not_seen_is_not_put_down_to_an_op(self):
        def program():
            x = torch.ones(3) * 2
            x.numpy()[1] = float("nan")
            (x + 1).sum().item()

        self.assertIn("out of the watch's sight", self.error_of(program).first.sentence)

    def test_without_the_private_interface_a_gradient_has_no_forward_line(self):
        x = torch.zeros(1, requires_grad=True)
        with mock.patch.dict(vars(torch.autograd)):
            del torch.autograd._get_sequence_nr
            error = self.error_of(lambda: x.sqrt().backward())
        self.assertIn("its forward line is not known", str(error))

    def test_the_manual(self):
        self.run_manual("torch")


class Silence(WatchTest):
    def train(self, model, optimizer, steps=3, dtype=None, scaler=None):
        scaler = scaler or torch.amp.GradScaler("cpu", enabled=False)
        losses = []
        for _ in range(steps):
            optimizer.zero_grad()
            with torch.autocast("cpu", dtype, enabled=dtype is not None):
                loss = model(torch.randn(2, 6, 16)).float().square().mean()
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            norm = nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            scaler.step(optimizer)
            scaler.update()
            losses.append((loss.item(), str(norm.item())))
        return losses

    def block(self):
        class Block(nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
                self.convolve = nn.Sequential(nn.Conv1d(6, 6, 1), nn.BatchNorm1d(6), nn.ReLU(True))
                self.down, self.up = nn.Linear(16, 2), nn.Linear(2, 16)
                nn.init.zeros_(self.up.weight)

            def forward(self, x):
                mask = nn.Transformer.generate_square_subsequent_mask(6)
                x = self.convolve(self.layer(x, mask))
                return x + self.up(self.down(x))

        return Block()

    def test_healthy_training_is_silent_and_unchanged(self):
        model = self.block()
        for dtype in (None, torch.bfloat16):
            for options in ({}, {"foreach": True}, {"fused": True}):
                plain, watched = copy.deepcopy(model), copy.deepcopy(model)
                torch.manual_seed(1)
                losses = self.train(
                    plain, torch.optim.AdamW(plain.parameters(), **options), 3, dtype
                )
                torch.manual_seed(1)
                with watch(watched, out=self.out):
                    optimizer = torch.optim.AdamW(watched.parameters(), **options)
                    self.assertEqual(self.train(watched, optimizer, 3, dtype), losses)
                for name, value in plain.state_dict().items():
                    self.assertTrue(torch.equal(value, watched.state_dict()[name]), name)
        self.assertEqual(list(self.out.iterdir()), [])

    def test_what_a_dispatch_mode_would_change_is_unchanged(self):
        layer, x, z = nn.Linear(64, 48), torch.randn(5, 4, 64), torch.randn(4, 4, 2)

        def program():
            with torch.inference_mode():
                yield layer(x.transpose(0, 1))
                yield layer.weight.chunk(2)[0].diff()
                yield torch.linalg.svdvals(x)
                yield torch.fft.hfft2(x)
            yield torch.linalg.pinv(torch.view_as_complex(z))

        with watch(out=self.out):
            watched = list(program())
        self.assertEqual(list(map(torch.equal, watched, program())), [True] * 5)

    def test_a_graph_that_is_traced_gains_no_op(self):
        from torch.fx.experimental.proxy_tensor import make_fx

        def code(mode):
            return make_fx(lambda x: x.exp(), tracing_mode=mode)(torch.ones(2)).code

        with watch(out=self.out):
            watched = [code("real"), code("fake")]
        self.assertEqual(watched, [code("real"), code("fake")])

    def test_an_unrelated_exception_passes_through(self):
        with self.assertRaisesRegex(RuntimeError, "must match"), watch(out=self.out):
            (torch.ones(2) - torch.inf) + torch.ones(3)

    def test_an_overflow_that_a_scaler_cures(self):
        model = self.block()
        scaler = torch.amp.GradScaler("cpu", init_scale=2.0**26)
        with watch(model, out=self.out):
            steps = self.train(model, torch.optim.Adam(model.parameters()), 12, torch.half, scaler)
        self.assertIn(steps[0][1], ("nan", "inf"))
        self.assertNotIn(steps[-1][1], ("nan", "inf"))

    def test_an_overflow_that_outlasts_the_scale_is_told(self):
        weight = nn.Parameter(torch.zeros(1))
        optimizer = torch.optim.SGD([weight])
        scaler = torch.amp.GradScaler("cpu", init_scale=4)

        def program():
            for _ in range(4):
                optimizer.zero_grad()
                scaler.scale((weight.half() * 6e4 * 6e4).float().sum()).backward()
                scaler.step(optimizer)
                scaler.update()

        self.assertEqual(self.error_of(program).first.cause, "overflow")
        self.assertEqual(scaler.get_scale(), 1)

    def test_what_is_meant_or_guarded(self):
        x = torch.tensor([-1.0, 0.0, 2.0])
        with watch(out=self.out) as errors:
            results = [
                torch.where(x > 0, x.log(), 0),
                x.masked_fill(x < 0, -torch.inf).log_softmax(0),
                x.masked_fill(x < 0, torch.inf).min().item(),
                torch.nan_to_num(x / 0),
                torch.isfinite(x.log()).all().item(),
                (x.log().abs() < torch.inf).sum().item(),
                x.log()[2:].sum().item(),
                x.log().nansum().isinf(),
                torch.relu(-x.abs()) * 3,
                x - x,
                torch.empty(100).zero_().add(1),
                torch.tensor(torch.inf).item(),
                torch.ones(2).index_put_((torch.tensor([0]),), torch.tensor(torch.inf)),
            ]
        self.assertEqual((errors, results[2]), ([], 0))

    def test_a_mask_that_is_older_than_history(self):
        with watch(history_bytes=0, out=self.out) as errors:
            scores = torch.randn(3).masked_fill(torch.arange(3) > 1, -torch.inf).clone()
        self.assertEqual((errors, scores[2].item()), ([], -torch.inf))

    def test_a_loss_of_minus_inf_is_never_meant(self):
        x = torch.ones(2, requires_grad=True)
        error = self.error_of(lambda: (x + torch.tensor([0, -torch.inf])).sum().backward())
        self.assertIn("the loss is -Inf", str(error))

    def test_unusual_tensors_pass_through(self):
        with watch(out=self.out) as errors:
            sparse = nn.Embedding(4, 2, sparse=True)
            sparse(torch.tensor([1])).sum().backward()
            torch.optim.SGD(sparse.parameters()).step()
            torch.fft.ifft(torch.fft.fft(torch.randn(4))).real.exp()
            torch.ones(2, device="meta").exp()
            torch.randn(4).to(torch.float8_e4m3fn).float()
            torch.add(torch.ones(3), 1, out=torch.empty(0))
            torch.ones(0, 3).sum(0)
            gradients = torch.func.vmap(torch.func.grad(torch.sin))(torch.zeros(3))
        self.assertEqual((errors, gradients.tolist()), ([], [1, 1, 1]))


class Running(WatchTest):
    def test_logging_goes_on_and_tells_of_each_error_once(self):
        model = nn.Linear(2, 1)
        optimizer = torch.optim.SGD(model.parameters())
        with self.assertLogs("nanhound") as logs, watch(on_error="log", out=self.out) as errors:
            for _ in range(5):
                (model(torch.ones(2)).abs() * -1).sqrt().backward()
                optimizer.step()
        self.assertEqual([it.first.cause for it in errors], ["domain"])
        self.assertEqual(len(logs.output), 1)

    def test_each_rank_has_its_folder_and_nothing_is_overwritten(self):
        cases = []
        for rank in "0", "1", "1":
            with mock.patch.dict(os.environ, RANK=rank):
                cases.append(self.error_of(lambda: torch.zeros(1) / 0).case.parent)
        names = [str(it.relative_to(self.out)) for it in cases]
        self.assertEqual(names, ["rank-0/1", "rank-1/1", "rank-1/2"])

    def test_a_folder_that_cannot_be_made_loses_no_message(self):
        self.out /= "file"
        self.out.touch()
        error = self.error_of(lambda: torch.zeros(1) / 0)
        self.assertIn("could not be written", str(error))
        self.assertEqual((error.first.cause, error.case), ("zero-over-zero", None))

    def test_a_failure_to_explain_loses_no_alarm_and_makes_none(self):
        with mock.patch("subprocess.run", side_effect=OSError("no more processes")):
            error = self.error_of(lambda: torch.zeros(1) / 0)
            with self.assertWarnsRegex(RuntimeWarning, "no more processes"), watch(out=self.out):
                torch.ones(1) - torch.inf
                torch.ones(1).neg().relu().item()
        self.assertRegex(str(error), r"has NaN at \[0\]\n.*no more processes")

    def test_a_failure_to_record_ends_no_run(self):
        no_memory = mock.patch("torch.aminmax", side_effect=torch.OutOfMemoryError)
        with no_memory, self.assertWarnsRegex(RuntimeWarning, "could not record"), watch():
            total = torch.ones(3).sum().item()
        self.assertEqual(total, 3)

    def test_a_long_run_holds_no_more_than_a_short_one(self):
        weight = nn.Parameter(torch.ones(2))
        counts = []
        with watch(history_bytes=200 << 10, out=self.out), torch.no_grad():
            (weight - 2).log().nan_to_num()  # a birth, which history keeps to the end
            zeros = weight.neg().relu()
            zeros.sum().item()
            for _ in range(2):
                for _ in range(300):
                    weight.add_(zeros.mul_(2))
                gc.collect()
                counts.append(len(gc.get_objects()))
        self.assertLess(counts[1] - counts[0], 100)

    def test_a_name_stays_text_in_the_case(self):
        model = nn.ModuleDict({"a\nexpect no nan {0}": nn.Linear(1, 1)})
        (layer,) = model.values()
        layer.weight.data.fill_(torch.nan)
        error = self.error_of(lambda: layer(torch.ones(1)), model)
        self.assert_names(error, "nan input", "nan input")

    def test_history_keeps_within_its_cap_and_is_let_go(self):
        storages = []
        with watch(history_bytes=10 << 20, out=self.out):
            for _ in range(50):
                result = torch.zeros(1 << 18).log().exp()
                storages.append(weakref.ref(result.untyped_storage()))
            self.assertIn(sum(it() is not None for it in storages), range(2, 11))
        del result
        self.assertFalse(any(it() is not None for it in storages))

    def test_pytorch_is_left_as_it_was(self):
        before = torch.autograd.backward, torch.amp.GradScaler.scale
        with self.assertRaises(KeyError), watch(out=self.out):
            torch.zeros(1) / 0
            raise KeyError
        self.assertEqual((torch.autograd.backward, torch.amp.GradScaler.scale), before)
        (torch.zeros(1, requires_grad=True) / 0).backward()

    def test_bad_use_is_refused(self):
        with self.assertRaisesRegex(TypeError, "not a str"):
            watch("model")
        with self.assertRaisesRegex(ValueError, "on_error"):
            watch(on_error="ignore")
        with watch(), self.assertRaisesRegex(RuntimeError, "another"), watch():
            pass

    def test_it_says_when_compiled_code_hides_ops(self):
        self.addCleanup(torch._dynamo.utils.counters.clear)
        compiled = torch.compile(lambda x: x.sin() + 1, backend="aot_eager")
        with self.assertWarnsRegex(RuntimeWarning, "torch.compile"), watch(out=self.out):
            compiled(torch.ones(2))
        with torch.compiler.set_stance("force_eager"), warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            with watch(out=self.out):
                compiled(torch.ones(2))


if __name__ == "__main__":
    main()
