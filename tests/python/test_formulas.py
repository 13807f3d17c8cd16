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
            self.assertTrue(case.run(self.out)["passed"], case.save(self.out).read_text())


def pytorch_calls(torch):
    from torch.nn import functional as f

    aten = torch.ops.aten
    x, y, z = torch.randn(3, 2, 4, 6)
    p = torch.rand(2, 4, 6) * 0.8 + 0.1
    w, v, c = torch.randn(6, 5), torch.randn(6), torch.rand(4) + 0.5
    kernel, labels = torch.randn(6, 2, 2, 3), torch.tensor([5, -100, 0, 2])
    picks = torch.tensor([3, 0, 3])
    unary = """neg abs reciprocal sqrt rsqrt relu exp expm1 log log1p sin cos tanh erf sigmoid log2
        log10 exp2 logit atanh tan asin acos atan sinh cosh asinh erfc erfinv lgamma digamma i0"""
    binary = "add sub rsub mul div pow remainder fmod maximum minimum xlogy"
    binary += " atan2 hypot copysign fmax fmin logaddexp"
    reductions = "sum mean prod amax amin logsumexp var std cumsum softmax log_softmax"
    reductions += " cumprod logcumsumexp"
    yield from ((getattr(torch, name), p) for name in unary.split())
    whole = "floor ceil trunc round frac sign sgn nan_to_num"
    activations = "elu celu selu softplus mish hardsigmoid hardswish logsigmoid glu"
    yield from ((getattr(torch, name), 4 * x) for name in whole.split())
    yield from ((getattr(f, name), 2 * x) for name in activations.split())
    yield from block_calls(torch)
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
        (lambda: f.gelu(x, approximate="tanh"),),
        (lambda: f.binary_cross_entropy_with_logits(x, p, p[0], pos_weight=v.abs()),),
        (lambda: f.binary_cross_entropy(p, p.flip(0), reduction="none"),),
        (lambda: f.smooth_l1_loss(x, y, reduction="sum", beta=0.3),),
        (lambda: f.huber_loss(x, y.double().float(), delta=0.7),),
        (lambda: f.layer_norm(x, (6,), None, v),),
        (torch.acosh, 1 + p),
        (torch.polygamma, 2, p),
        (torch.special.zeta, 2 + p, p),
        (torch.special.i1, x),
        (torch.xlogy, 2, p),
        (torch.logaddexp, x, y.double()),
        (torch.linalg.vector_norm, x, 3, 1),
        (torch.linalg.vector_norm, x, -math.inf),
        (f.mse_loss, x, (4 * p).long()),
        (f.softplus, x, 3, 1),
        (f.softshrink, x, 0.1),
        (f.hardshrink, x, 0.1),
        (f.threshold, x, -1, 7),
        (f.prelu, x, c),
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


def block_calls(torch):
    """Each geometry is uneven, so that no mistake in an axis or an offset can hide."""
    from torch.nn import functional as f

    aten = torch.ops.aten
    line, image, volume = torch.randn(2, 4, 9), torch.randn(2, 4, 7, 8), torch.randn(1, 2, 4, 5, 6)
    kernel, bias = torch.randn(4, 2, 2, 3), torch.randn(4)
    table, index = torch.randn(3, 5), torch.tensor([[2, 0, 2, 2], [1, 0, 2, 0]])

    def gradient(of, forward, *operands):
        """Only that one is asked for, so it is the first tensor that the backward op makes."""
        operands = [it.clone().requires_grad_(k == of) for k, it in enumerate(operands)]
        result = forward(*operands)
        return torch.autograd.grad(result, operands[of], torch.randn(result.shape))[0]

    layers = [
        (lambda x, w, b: f.conv2d(x, w, b, (3, 2), (1, 2), (1, 2), 2), image, kernel, bias),
        (lambda x, w, b: f.conv_transpose2d(x, w, b, (3, 1), 1, (2, 0), 2, 2), image, kernel, bias),
        (lambda x, w, b: f.layer_norm(x, (7, 8), w, b), image, image[0, 0], image[0, 1]),
        (lambda x, w, b: f.group_norm(x, 2, w, b), image, bias, -bias),
        (lambda x: f.max_pool2d(x, (3, 2), 2, (1, 0), ceil_mode=True), image),
        (lambda x: f.avg_pool2d(x, (3, 2), None, 1, count_include_pad=False), image),
        (lambda x: f.adaptive_avg_pool2d(x, (3, 5)), image),
    ]
    for forward, *operands in layers:
        yield forward, *operands
        yield from ((gradient, k, forward, *operands) for k in range(len(operands)))
    yield gradient, 0, lambda w: f.embedding(index, w, 1, scale_grad_by_freq=True), table
    every = ([4], [3, 2], [1, 2], [1, 2], False, [0, 0], 2, [True] * 3)
    upstream = torch.randn(2, 4, 3, 4)
    yield (lambda: aten.convolution_backward(upstream, image, kernel, *every)[1],)
    yield from (
        (f.conv1d, line, kernel[:2].reshape(2, 4, 1, 3)[:, :, 0], None, 2, 1),
        (f.conv3d, volume, kernel[..., None], bias),
        (f.max_pool3d, volume, 2),
        (f.avg_pool3d, volume[0], (1, 2, 3)),
        (f.adaptive_avg_pool3d, volume, (3, 2, 4)),
        (f.interpolate, line, None, 1.7, "linear"),
        (f.interpolate, image, (9, 5), None, "bilinear", True),
        (f.interpolate, image, None, (0.6, 2.2), "bicubic"),
        (f.interpolate, volume, 3, None, "trilinear"),
        (f.grid_sample, image, torch.randn(2, 3, 5, 2), "bicubic", "reflection", False),
        (lambda: image.sort(2, descending=True).values,),
        (lambda: image.sort(stable=True).values,),
        (lambda: image.topk(3, 1, largest=False).values,),
        (torch.scatter_add, table, 0, index, image[0, 0]),
        (lambda: table.scatter_reduce(1, index, image[0, 0], "mean", include_self=False),),
        (lambda: table.index_add(1, index[0], image[0, 0, :3, :4], alpha=-2),),
        (torch.index_put, table, (index,), line[0, :, :5], True),
        (aten._index_put_impl_, table.clone(), [index[0], index[1]], bias[0], True),
        (torch.cdist, image[:, :1], image[0, :, :3], 3),
        (lambda: f.scaled_dot_product_attention(image, -image, image.flip(0), is_causal=True),),
        (
            lambda: f.scaled_dot_product_attention(
                image, image, -image, image[0, 0, :, :7], scale=2
            ),
        ),
        (lambda: f.scaled_dot_product_attention(image, *[image[:, :2]] * 2, enable_gqa=True),),
    )


@needs("torch", "numpy")
class PyTorch(FormulaTest):
    def test_every_formula(self):
        import torch
        from nanhound._tracing.pytorch import formulas
        from nanhound._tracing.pytorch.recorder import Recorder
        from nanhound._tracing.pytorch.sites import Sites

        torch.manual_seed(0)
        tables = "_MAPS _COMPOSITES _ONE_STEP _SEVERAL_STEPS _RULES CALLS GRADIENTS"
        untried = {name for table in tables.split() for name in getattr(formulas, table)}
        for number, (function, *arguments) in enumerate(pytorch_calls(torch)):
            with Recorder(Sites(None), 1 << 20, mock.Mock()) as recorder:
                result = function(*arguments)
            view = recorder.memory.read(result)
            stem = view.content.writer[0].schema.stem
            untried.discard(stem)
            with self.subTest(stem, number=number):
                self.assert_formulas_hold(view)
        self.assertEqual(untried, {"cudnn_batch_norm"})


def tensorflow_block_calls(tf):
    normal = tf.random.normal
    for n, shape, kernel, strides in (
        (2, [2, 7, 8, 4], [3, 2, 4, 3], [1, 2, 3, 1]),
        (3, [1, 4, 5, 6, 2], [2, 1, 3, 2, 3], [1, 1, 2, 2, 1]),
    ):
        x, w = normal(shape), normal(kernel)
        suffix, pools = ("", "MaxPool AvgPool") if n == 2 else ("V2", "MaxPool3D AvgPool3D")
        for padding in ("SAME", "VALID"):
            how = {"strides": strides, "padding": padding}
            g = normal(getattr(tf.raw_ops, f"Conv{n}D")(input=x, filter=w, **how).shape)
            back = {"out_backprop": g, **how}
            yield f"Conv{n}D", {"input": x, "filter": w, **how}
            yield f"Conv{n}DBackpropInput{suffix}", {"input_sizes": shape, "filter": w, **back}
            yield f"Conv{n}DBackpropFilter{suffix}", {"input": x, "filter_sizes": kernel, **back}
            for name in pools.split():
                operand = "value" if name == "AvgPool" else "input"
                yield name, {operand: x, "ksize": [1, *kernel[:n], 1], **how}
    x = normal([2, 7, 8, 4])
    how = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 2, 1, 0, 0]}
    yield "Conv2D", {"input": x, "filter": normal([2, 3, 2, 6]), "strides": [1] * 4, **how}
    how = {"strides": [1] * 4, "padding": "SAME", "dilations": [1, 3, 2, 1]}
    yield "Conv2D", {"input": x, "filter": normal([2, 3, 4, 2]), **how}
    for mode in ("align_corners", "half_pixel_centers"):
        yield "ResizeBilinear", {"images": x, "size": [9, 5], mode: True}


def tensorflow_calls(tf):
    raw = tf.raw_ops
    x, y = tf.unstack(tf.random.normal([2, 2, 4, 4]))
    p = tf.random.uniform([2, 4, 4], 0.1, 0.9)
    unary = "Neg Abs Reciprocal Sqrt Rsqrt Exp Expm1 Log Log1p Sin Cos Tanh Erf Sigmoid Square"
    unary += (
        " Tan Asin Acos Atan Sinh Cosh Asinh Atanh Erfc Erfinv Lgamma Digamma BesselI0 BesselI1"
    )
    binary = "Add AddV2 Sub Mul Div RealDiv Pow Maximum Minimum SquaredDifference"
    binary += " Atan2 FloorMod Xlogy"
    gradients = "SqrtGrad RsqrtGrad ReciprocalGrad TanhGrad SigmoidGrad"
    reductions = "Sum Mean Prod Max Min EuclideanNorm"
    for names, arguments in (
        (unary, {"x": p}),
        ("Floor Ceil Round Rint", {"x": 4 * x}),
        ("Acosh", {"x": 1 + p}),
        ("Zeta", {"x": 2 + p, "q": p}),
        ("LeakyRelu", {"features": x, "alpha": 0.3}),
        ("SoftmaxCrossEntropyWithLogits", {"features": x[0], "labels": p[0]}),
        ("SparseSoftmaxCrossEntropyWithLogits", {"features": x[0], "labels": [3, 0, 1, 1]}),
        *tensorflow_block_calls(tf),
        (binary, {"x": p, "y": p[0, 1]}),
        (gradients, {"y": p, "dy": x}),
        (reductions, {"input": x, "axis": [0, -1]}),
        ("Relu Softplus Relu6 Elu Selu Softsign", {"features": x}),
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
        tables += ("_COMPOSITES", "CALLS")
        untried = {name for table in tables for name in getattr(formulas, table)}
        for name, function, arguments in tensorflow_calls(tf):
            recorder = Recorder()
            with recorder.recording():
                result = function(**arguments)
            untried.discard(name)
            with self.subTest(name):
                self.assert_formulas_hold(recorder.read(tf.nest.flatten(result)[0]))
        self.assertEqual(untried, set())


if __name__ == "__main__":
    main()
