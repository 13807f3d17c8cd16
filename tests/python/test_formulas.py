"""Each op's formula, as the reference evaluates it, against the framework's own result.

An explanation pins a statement that disagrees with the recording, so a wrong formula would go
unnoticed there and merely mislead.
"""

import math
import random
from unittest import mock

from packages import main, needs
from tracing import TracingTest

ELEMENTS_TRIED = 3


class FormulaTest(TracingTest):
    def assert_formulas_hold(self, tensor):
        """Runs the excerpts of a few elements, and compares each statement with the recording."""
        from nanhound._tracing.excerpt import excerpt
        from nanhound._tracing.inquiry import run_case
        from nanhound._tracing.statements import Case
        from nanhound._tracing.trace import Spot

        size = math.prod(tensor.shape)
        for index in random.Random(size).sample(range(size), min(size, ELEMENTS_TRIED)):
            last = excerpt(Spot(tensor, index))
            self.assertTrue(last.expression and "opaque" not in last.expression, last)
            case = Case(last, ())
            for it in case.statements:
                if it.expression and it.value is not None:
                    error = f"abs({it.name}.double() - ({it.value!r}))"
                    case.add(f"expect ({error} < {1e-5 * (1 + abs(it.value))}) == tensor(True)")
            self.assertTrue(run_case(case, self.out)["passed"], case.save(self.out).read_text())


def pytorch_calls(torch):
    from torch.nn import functional as f

    aten = torch.ops.aten
    x, y, z = torch.randn(3, 2, 4, 6)
    p = torch.rand(2, 4, 6) * 0.8 + 0.1
    w, v, c = torch.randn(6, 5), torch.randn(6), torch.rand(4) + 0.5
    kernel, labels = torch.randn(6, 2, 2, 3), torch.tensor([5, -100, 0, 2])
    picks = torch.tensor([3, 0, 3])
    unary = """neg abs reciprocal sqrt rsqrt relu exp expm1 log log1p sin cos tanh erf sigmoid log2
        log10 exp2 logit atanh"""
    binary = "add sub rsub mul div pow remainder fmod maximum minimum xlogy"
    reductions = "sum mean prod amax amin logsumexp var std cumsum softmax log_softmax"
    yield from ((getattr(torch, name), p) for name in unary.split())
    yield torch.floor, 4 * x
    yield from ((getattr(torch, name), p, p[0, 1]) for name in binary.split())
    yield from ((getattr(torch, name), x.mT, 1) for name in reductions.split())
    yield from ((it, x) for it in (f.silu, f.gelu, f.leaky_relu, f.hardtanh, torch.max, torch.min))
    yield from (
        (lambda: torch.add(x, y, alpha=-3),),
        (lambda: torch.sub(x, 2, alpha=-0.5),),
        (lambda: torch.rsub(x, -2, alpha=3),),
        (lambda: torch.addcmul(x, y, z, value=-2),),
        (lambda: torch.addcdiv(x, y, p, value=-2),),
        (lambda: torch._foreach_addcdiv([z, x], [x, y], [p, p], [3, -2])[1],),
        (lambda: torch._foreach_mul([y, x], torch.tensor(3.0))[1],),
        (lambda: torch._foreach_norm([y, x], 1)[1],),
        (lambda: (x + 0).mul_(y).sub_(z),),
        (lambda: torch.div(x, p, out=torch.empty(0)),),
        (lambda: (x + 0).copy_(v.double()),),
        (lambda: (x + 0).fill_(v[0] * 2),),
        (lambda: torch.addmm(w[0], x[0], w, beta=-2, alpha=3),),
        (lambda: torch.baddbmm(c, x, y.mT, beta=0),),
        (lambda: torch.addmv(c, x[0], v),),
        (lambda: x.var((0, 2), correction=0, keepdim=True),),
        (lambda: x.half().sum((-1, 0), dtype=torch.float32),),
        (lambda: f.conv2d(x.view(1, 4, 3, 4), kernel, v, (2, 1), (1, 2), (1, 2), 2),),
        (lambda: f.batch_norm(x, None, None, c, -c, training=True),),
        (lambda: f.cross_entropy(x[0], labels, reduction="sum"),),
        (lambda: f.mse_loss(x, y, reduction="none"),),
        (lambda: f.pad(torch.cat([x.exp(), y.sin()], 1), (1, 2), "reflect")[:, picks],),
        (lambda: x.exp().index_put((picks[1:2],), v.cos()).roll(5).repeat(1, 2, 1),),
        (torch.pow, -2.0, x.round()),
        (torch.lerp, x, y, 0.3),
        (torch.lerp, x, y, p),
        (torch.logit, p, 0.45),
        (torch.clamp, x, None, -0.1),
        (torch.clamp, x, -p, p),
        (torch.clamp_min, x, 0.5),
        (torch.clamp_max, x, -0.5),
        (torch.where, x > 0, y, v),
        (torch.masked_fill, x, y[0] > 0, -3),
        (torch.matmul, x, w),
        (torch.matmul, x, y.mT),
        (torch.mv, x[0], v),
        (torch.dot, v, x[0, 0]),
        (torch.linalg.vector_norm, x, 2, (0, 2)),
        (torch.Tensor.double, x),
        (f.layer_norm, x, (4, 6), y[0], z[0], 0.1),
        (f.group_norm, x, 2, c, -c, 0.1),
        (f.batch_norm, x, -c, c, c, c),
        (f.cross_entropy, x[0], labels),
        (f.mse_loss, x, y),
        (aten.norm.ScalarOpt_dim, x, 1, [1]),
        (aten._safe_softmax, x, 0),
        (aten.threshold_backward, x, y, -0.5),
        (aten.tanh_backward, x, p),
        (aten.sigmoid_backward, x, p),
        (aten.native_dropout_backward, x, y > -1, 1.25),
        (aten._softmax_backward_data, x, p, 1, torch.float32),
        (aten._log_softmax_backward_data, x, -p, 1, torch.float32),
    )


@needs("torch", "numpy")
class PyTorch(FormulaTest):
    def test_every_formula(self):
        import torch
        from nanhound._tracing.pytorch import formulas
        from nanhound._tracing.pytorch.recorder import Recorder
        from nanhound._tracing.pytorch.sites import Sites

        torch.manual_seed(0)
        untried = {*formulas._ONE_STEP, *formulas._SEVERAL_STEPS, *formulas._RULES}
        for number, (function, *arguments) in enumerate(pytorch_calls(torch)):
            with Recorder(Sites(None), 1 << 20, mock.Mock()) as recorder:
                result = function(*arguments)
            view = recorder.memory.read(result)
            stem = view.content.writer[0].schema.stem
            untried.discard(stem)
            with self.subTest(stem, number=number):
                self.assert_formulas_hold(view)
        self.assertEqual(untried, {"cudnn_batch_norm"})


def tensorflow_calls(tf):
    raw = tf.raw_ops
    x, y = tf.unstack(tf.random.normal([2, 2, 4, 4]))
    p = tf.random.uniform([2, 4, 4], 0.1, 0.9)
    unary = "Neg Abs Reciprocal Sqrt Rsqrt Exp Expm1 Log Log1p Sin Cos Tanh Erf Sigmoid Square"
    binary = "Add AddV2 Sub Mul Div RealDiv Pow Maximum Minimum SquaredDifference"
    gradients = "SqrtGrad RsqrtGrad ReciprocalGrad TanhGrad SigmoidGrad"
    reductions = "Sum Mean Prod Max Min EuclideanNorm"
    for names, arguments in (
        (unary, {"x": p}),
        ("Floor", {"x": 4 * x}),
        (binary, {"x": p, "y": p[0, 1]}),
        (gradients, {"y": p, "dy": x}),
        (reductions, {"input": x, "axis": [0, -1]}),
        ("Relu Softplus", {"features": x}),
        ("Softmax LogSoftmax", {"logits": x}),
        ("Cast", {"x": x, "DstT": tf.float64}),
        ("ClipByValue", {"t": x, "clip_value_min": -0.3, "clip_value_max": 0.5}),
        ("BiasAdd", {"value": x, "bias": p[0, 0]}),
        ("AddN", {"inputs": [x, y, p]}),
        ("SelectV2", {"condition": x > 0, "t": y, "e": p[0]}),
        ("MatMul", {"a": x[0], "b": y[0, :3], "transpose_a": True, "transpose_b": True}),
        ("BatchMatMulV2", {"x": x, "y": y[:1], "adj_x": True}),
        ("BatchMatMulV3", {"x": x[0], "y": y, "Tout": tf.float32, "adj_y": True}),
    ):
        yield from ((name, getattr(raw, name), arguments) for name in names.split())
    yield "moves", lambda: tf.gather(tf.concat([tf.exp(x), -y], 1), [6, 1], axis=1)[::-1, 1:], {}


@needs("tensorflow")
class TensorFlow(FormulaTest):
    def test_every_formula(self):
        import tensorflow as tf
        from nanhound._tracing.tensorflow import formulas
        from nanhound._tracing.tensorflow.recorder import Recorder

        tf.random.set_seed(0)
        tables = ("_ONE_STEP", "_SEVERAL_STEPS", "_REDUCTIONS", "_OF_ROWS", "_PRODUCTS")
        untried = {name for table in tables for name in getattr(formulas, table)}
        for name, function, arguments in tensorflow_calls(tf):
            recorder = Recorder()
            with recorder.recording():
                result = function(**arguments)
            untried.discard(name)
            with self.subTest(name):
                self.assert_formulas_hold(recorder.read(result))
        self.assertEqual(untried, set())


if __name__ == "__main__":
    main()
