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
def gradient_underflows_in_an_opaque_op():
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


@breaks("nan backend", says=["acos"])
def an_op_that_nanhound_lacks():
    return torch.tensor([0.5, 1.0001]).acos().cumprod(0)  # first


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
