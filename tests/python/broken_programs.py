"""PyTorch programs that go wrong, as people's do. Each is a function that runs under a watch.

`@breaks` gives the kind and cause that first appear and those of the root. The comments "# first"
and "# root" mark the lines that they must be put down to.
"""

import torch
import torch.utils.checkpoint
from torch import nn
from torch.nn import functional

PROGRAMS = {}


def breaks(first, root=None, says=()):
    def register(program):
        PROGRAMS[program.__name__] = (program, first, root or first, says)
        return program

    return register


def one_step(model, optimizer, x):
    model(x).float().square().mean().backward()
    optimizer.step()


def adam_in_half_precision(size, **options):
    model = nn.Linear(size, size).half()
    optimizer = torch.optim.Adam(model.parameters(), **options)
    x = torch.randn(4, size).half()
    x[:, 1] = 0
    one_step(model, optimizer, x)


@breaks("nan zero-over-zero", "zero underflow", says=["1e-08 underflows f16", "in the optimiser"])
def adams_eps_in_f16():
    adam_in_half_precision(8)


@breaks("nan zero-over-zero", "zero underflow", says=["1e-08 underflows f16", "_foreach_add_"])
def adams_eps_in_a_large_for_each_step():
    adam_in_half_precision(400, foreach=True)


@breaks("nan zero-over-zero", says=["in its gradient (SqrtBackward0)", "where"])
def gradient_of_sqrt_behind_a_where():
    x = torch.tensor([4.0, 0.0], requires_grad=True)
    roots = x.sqrt()  # first
    torch.where(x > 0, roots, 0).sum().backward()


@breaks("nan inf-minus-inf", "inf input", says=["the loss is NaN"])
def fully_masked_row():
    scores = torch.randn(4, 40, requires_grad=True)
    padding = torch.zeros(4, 40, dtype=torch.bool)
    padding[:, 30:] = padding[2] = True
    masked = scores.masked_fill(padding, -torch.inf)  # root
    weights = masked.softmax(-1)  # first
    (weights @ torch.randn(40, 3)).sum().backward()


@breaks("inf overflow", says=["overflows f16", "in 1 (Linear)"])
def forward_overflow_under_a_scaler():
    model = nn.Sequential(nn.Linear(32, 32), nn.Linear(32, 1))
    nn.init.constant_(model[0].weight, 30)
    nn.init.constant_(model[1].weight, 30)
    scaler = torch.amp.GradScaler("cpu")
    with torch.autocast("cpu", torch.float16):
        loss = model(torch.rand(2, 32) * 10).float().mean()  # first
    scaler.scale(loss).backward()


@breaks("nan zero-over-zero", says=["in its gradient"])
def a_pole_that_no_scaler_cures():
    x = torch.zeros(3, requires_grad=True)
    lengths = (x * x).sum().sqrt()  # first
    torch.amp.GradScaler("cpu").scale(lengths * 0).backward()


class Forgetful(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.empty(64))  # first
        self.gain.data.numpy()[5] = float("nan")  # as stale memory may be, and out of sight

    def forward(self, x):
        return x * self.gain


@breaks("nan input", says=["uninitialised memory from empty"])
def parameter_left_empty():
    Forgetful()(torch.ones(2, 64)).sum().backward()


@breaks(
    "zero underflow",
    says=["the gradient of the parameter 2.weight", "wholly lost to zero", "in its gradient"],
)
def gradient_underflows_to_zeros():
    model = nn.Sequential(nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 16), nn.Tanh()).half()
    hidden = model(torch.randn(8, 16).half())
    faint = hidden * 1e-5  # first
    (faint.sum() * 1e-4).backward()
    raise AssertionError("the error comes with the backward pass")


@breaks("zero underflow", says=["convolution_backward"])
def gradient_underflows_in_a_convolution():
    model = nn.Conv1d(2, 2, 3, bias=False).half()
    y = model(torch.full((1, 2, 5), 1e-5).half())  # first
    (y.sum() * 1e-4).backward()


@breaks("nan domain", "imprecise cancellation")
def variance_by_subtraction():
    x = 1000 + torch.randn(64, 50) / 100
    variance = (x * x).mean(1) - x.mean(1) ** 2  # root
    return variance.sqrt()  # first


@breaks("nan zero-times-inf", "zero underflow")
def log_of_softmax():
    logits = torch.tensor([[0.0, 200.0]], requires_grad=True)
    p = logits.softmax(-1)  # root
    entropy = p * p.log()  # first
    entropy.sum().backward()


@breaks("nan inf-over-inf", "inf overflow")
def ratio_of_exponentials():
    grown = torch.tensor([1.0, 100.0]).exp()  # root
    return grown / grown.sum()  # first


@breaks("zero over-inf", "inf overflow", says=["wholly lost to zero"])
def rms_norm_that_squares_in_f16():
    x = torch.randn(3, 256).half() * 400
    squares = x * x  # root
    scale = squares.mean(-1, keepdim=True).rsqrt()  # first
    return x * scale


@breaks("nan empty", says=["the loss is NaN"])
def every_label_ignored():
    functional.cross_entropy(torch.randn(4, 5), torch.full((4,), -100))  # first


@breaks("nan zero-over-zero", "zero underflow")
def normalising_a_zero_vector_in_f16():
    return functional.normalize(torch.zeros(2, 8).half() + 0)  # first root


@breaks("nan zero-over-zero")
def deviation_of_one_sample():
    return torch.randn(1, 3).std(0).sum().item()  # first


@breaks("nan input", says=["data from outside PyTorch"])
def nan_in_the_data():
    x = torch.tensor([[1.0, float("nan")], [2.0, 3.0]])  # first
    model = nn.Sequential(nn.Linear(2, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 3))
    model(x).argmax(-1)
    raise AssertionError("the error comes with the argmax")


@breaks("zero underflow", says=["upsample_nearest1d_backward"])
def gradient_underflows_before_an_opaque_op():
    x = torch.ones(1, 1, 3, dtype=torch.float16, requires_grad=True)
    faint = functional.interpolate(x, 6) * 1e-5  # first
    (faint.sum() * 1e-4).backward()


@breaks("zero underflow", says=["renorm has 0"])
def underflow_in_an_opaque_op():
    return torch.ones(2, 4).half().renorm(2, 0, 1e-8)  # first


@breaks("nan backend", says=["special_ndtri", "it does the same in f64"])
def an_op_that_nanhound_lacks():
    return torch.special.ndtri(torch.tensor([0.5, 1.0001])).cummax(0).values  # first


@breaks("nan domain", says=["acos(1.0001) has no real value"])
def the_angle_of_a_cosine_above_one():
    return torch.tensor([0.5, 1.0001]).acos().cumprod(0)  # first


@breaks("nan domain", says=["sqrt(-1)"])
def through_the_one_window_that_has_it():
    x = torch.ones(1, 1, 8, 8)
    x[..., 0, 0] = torch.tensor(-2.0).log()
    x[..., 7, 6] = torch.tensor(-1.0).sqrt()  # first
    pooled = functional.avg_pool2d(functional.max_pool2d(x, 2), 2)
    return functional.interpolate(pooled, 4, mode="bilinear")[0, 0, 3, 3].item()


@breaks("nan inf-minus-inf", "inf overflow", says=["with these ops in f32 every output is finite"])
def a_window_full_of_infs():
    grown = (torch.randn(2, 4, 8, 8) + 20).half().exp()  # root
    return functional.conv2d(grown, torch.randn(3, 4, 3, 3).half(), padding=1)  # first


@breaks("zero underflow", says=["wholly lost to zero"])
def lost_values_meet_a_filter_with_a_zero():
    x, weight = torch.rand(1, 2, 6).half() * 1e-4, torch.ones(2, 2, 3).half()
    weight[:, 0, 0] = 0
    squares = x * x  # first
    return functional.conv1d(squares, weight)


@breaks("nan inf-minus-inf", "inf overflow", says=["the attention has inf in a row"])
def an_infinite_key():
    q, k = torch.ones(2, 1, 1, 4, 8)
    k[0, 0, 1, 2] = torch.tensor(100.0).exp()  # root
    return functional.scaled_dot_product_attention(q, k, q, is_causal=True)  # first


@breaks("inf overflow", says=["embedding_dense_backward", "overflows f16"])
def a_frequent_tokens_gradient_overflows():
    rows = nn.Embedding(5, 3).half()(torch.full((100,), 2))  # first
    (rows.float() * 1000).sum().backward()


@breaks("inf overflow", says=["with these ops in f64 every output is finite"])
def one_squared_error_overflows():
    functional.mse_loss(torch.tensor([3e19, 1, 1, 1]), torch.zeros(4))  # first


@breaks("inf divide-by-zero", "zero cancellation")
def logit_of_a_saturated_sigmoid():
    return torch.tensor([30.0]).sigmoid().logit()  # first root


@breaks("nan overflow", says=["300 overflows e4m3fnuz (largest value 240)"])
def beyond_an_fnuz_dtype():
    return torch.tensor([1.0, 300.0]).to(torch.float8_e4m3fnuz).float() * 2  # first


@breaks("nan zero-over-zero", "zero underflow", says=["underflows e5m2fnuz"])
def beneath_an_fnuz_dtype():
    x = torch.tensor([1.0, 1e-7]).to(torch.float8_e5m2fnuz).float()  # root
    return x / x  # first


@breaks("inf overflow", says=["1.70141"])
def a_block_scale_overflows_its_product():
    scale = torch.tensor([2.0**127]).to(torch.float8_e8m0fnu)
    packed = torch.zeros(2, dtype=torch.uint8).view(torch.float4_e2m1fn_x2).clone()
    return (packed.view(torch.uint8) + 6) * scale.float()  # first


@breaks("inf overflow", says=["overflows f16"])
def unsigned_integers_beyond_f16():
    counts = [torch.tensor([65535], dtype=it) for it in (torch.uint16, torch.uint32)]
    largest = torch.tensor([2**64 - 1], dtype=torch.uint64)
    return (counts[0].float() + counts[1].float() + largest.float()).half()  # first


@breaks("nan domain")
def through_views_writes_and_moves():
    harmless = torch.zeros(3, 4) / 0
    table = torch.ones(6, 4)
    table[:3] = harmless
    table[4, 1:] = torch.tensor([1.0, -1.0, 2.0]).log()  # first
    picked = torch.cat([table.T[:, 3:], torch.ones(4, 1)], 1).flip(0)[torch.tensor([1, 2])]
    return functional.pad(picked, (1, 1)).mul_(2).sum()


@breaks("inf overflow", says=["exp_avg_sq"])
def optimiser_state_overflows():
    weight = nn.Parameter(torch.ones(4).half())
    optimizer = torch.optim.Adam([weight], eps=1e-3)
    (weight * 30000).float().sum().backward()
    optimizer.step()  # first


@breaks("nan domain", says=["in 1 (BatchNorm2d)"])
def negative_running_variance():
    model = nn.Sequential(nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.Conv2d(4, 2, 3))
    model[1].running_var = torch.from_numpy(torch.tensor([1.0, -1.0, 1.0, 1.0]).numpy())
    return model.eval()(torch.randn(1, 2, 6, 6))  # first


@breaks("nan zero-times-inf", "inf divide-by-zero", says=["in its gradient"])
def inside_a_checkpoint():
    def length(x):
        squares = x * x  # first
        return squares.sum() ** 0.5  # root

    x = torch.zeros(3, requires_grad=True)
    torch.utils.checkpoint.checkpoint(length, x, use_reentrant=True).backward()


@breaks("nan zero-times-inf", "inf divide-by-zero", says=["in its gradient"])
def inside_a_checkpoint_after_other_ops():
    """On a GPU the recomputed nodes have the numbers that these had on the main thread."""

    def length(x):
        squares = x * x  # first
        return squares.sum() ** 0.5  # root

    x = torch.zeros(3, requires_grad=True)
    for _ in range(20):
        x = x.neg()
    torch.utils.checkpoint.checkpoint(length, x, use_reentrant=True).backward()


@breaks("nan zero-over-zero", says=["in its gradient (SqrtBackward0)"])
def before_a_checkpoint():
    roots = torch.zeros(3, requires_grad=True).sqrt()  # first
    torch.utils.checkpoint.checkpoint(lambda x: (x * 0).sum(), roots, use_reentrant=True).backward()


@breaks("inf overflow", says=["it read uninitialised memory, from empty at"])
def parameter_left_empty_with_finite_garbage():
    stale = torch.empty(8)
    stale.numpy()[:] = 1e30
    weight = nn.Parameter(stale.clone())
    weight.square().sum().backward()  # first


@breaks("nan inf-minus-inf", "inf overflow", says=["70000 overflows f16"])
def a_cast_in_inference_mode():
    with torch.inference_mode():
        narrowed = torch.tensor([[1.0, 7e4]]).to(torch.float16)  # root
        return functional.linear(narrowed, torch.ones(2, 2).half()).softmax(-1)  # first


@breaks("nan zero-over-zero", says=["in its gradient (SqrtBackward0)"])
def gradient_from_autograd_grad():
    x = torch.zeros(2, requires_grad=True)
    roots = x.sqrt()  # first
    return torch.autograd.grad((roots * 0).sum(), x)


@breaks("zero over-inf", "inf overflow", says=["the gradient of", "wholly lost to zero"])
def clipping_by_a_norm_that_overflows():
    weight = nn.Parameter(torch.ones(400).half())
    (weight * 6e4).float().sum().backward()
    nn.utils.clip_grad_norm_([weight], 1.0)  # first root
    torch.optim.SGD([weight]).step()


@breaks("inf overflow", says=["a running statistic"])
def running_variance_overflows():
    nn.BatchNorm1d(3)(torch.randn(4, 3) * 1e21).isnan()  # first


@breaks("nan backend", says=["so a step inside it is beyond f32"])
def overflow_inside_attention():
    q = torch.randn(1, 1, 4, 8) * 1e20
    return functional.scaled_dot_product_attention(q, q, q)  # first


@breaks("nan domain")
def log_probabilities_as_a_target():
    log_p = torch.randn(2, 3).log_softmax(1)
    return functional.kl_div(log_p, log_p, reduction="batchmean")  # first


@breaks("nan domain", says=["before the RuntimeError, the operand of binary_cross_entropy"])
def an_op_refuses_a_nan():
    p = torch.tensor([-1.0]).sqrt().sigmoid()  # first
    functional.binary_cross_entropy(p, torch.ones(1))


@breaks("nan domain", says=["before the ValueError"])
def a_distribution_refuses_a_nan():
    mean = torch.tensor([-1.0]).log()  # first
    torch.distributions.Normal(mean, 1.0)


@breaks("nan zero-over-zero", says=["before the _LinAlgError"])
def a_factorisation_refuses_a_nan():
    torch.linalg.cholesky(torch.zeros(2, 2) / 0)  # first


@breaks("inf input", says=["the loss is Inf"])
def an_unscaled_loss_after_a_scaled_one():
    weight = nn.Parameter(torch.ones(()))
    torch.amp.GradScaler("cpu").scale(weight * 2).backward()
    (weight + torch.inf).backward()  # first


@breaks("nan zero-times-inf", "inf input", says=["after the optimiser's step"])
def a_mask_in_a_parameter_turns_nan():
    bias = nn.Parameter(torch.tensor([0.0, 0.0]).masked_fill(torch.arange(2) > 0, -torch.inf))
    optimizer = torch.optim.SGD([bias])
    bias.softmax(0)[0].backward()
    optimizer.step()
    bias.data.mul_(0)  # first
    optimizer.step()


@breaks("nan domain")
def a_dropped_nan_after_many_masks():
    masks = [torch.ones(1) - torch.inf for _ in range(1100)]
    torch.tensor([-1.0]).log()  # first
    torch.cat(masks).exp().isnan()
