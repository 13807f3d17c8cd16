"""The reference against real PyTorch: dtypes, shapes, refusals, and values where PyTorch is exact.

A probe is a line that is both Python and the case language. PyTorch runs it, what happened becomes
`expect` lines, and nanhound must meet them. DIFFERENCES lists all that departs on purpose.
"""

import collections
import itertools
import os
import re
import subprocess
import sys
import tempfile
import unittest
import warnings

import torch_probes as probes

try:
    import torch
    from torch.nn import functional
except ImportError:
    sys.exit(77)

BATCH = 500
MOST_REPORTED = 10
ABOUT_A_VALUE = "without overflow|representable range|negative integer powers|single memory"
DTYPES = {name: getattr(torch, spelling) for name, spelling in probes.DTYPES.items()}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}

Refusal = collections.namedtuple("Refusal", "reason message")


def vocabulary(**replaced):
    """The case language's functions, as PyTorch spells them."""
    names = vars(torch) | DTYPES | {"nan": torch.nan, "inf": torch.inf}
    names |= {name: getattr(functional, name) for name in ("gelu", "silu", "softplus", "pad")}
    names |= {
        "tensor": lambda data, dtype=None: torch.tensor(data, dtype=dtype),
        "arange": lambda n, dtype=None: torch.arange(n, dtype=dtype),
        "full": lambda shape, value, dtype=None: torch.full(shape, value, dtype=dtype),
        "cast": lambda x, dtype: x.to(dtype),
        "norm": torch.linalg.vector_norm,
        "asum": lambda x, **how: torch.linalg.vector_norm(x, 1, **how),
        "iamax": lambda x, **how: x.abs().argmax(**how),
        "gemm": lambda a, b, c, **scales: torch.addmm(c, a, b, **scales),
        "solve_triangular": torch.linalg.solve_triangular,
        "layer_norm": lambda x: functional.layer_norm(x, x.shape[-1:]),
        "rms_norm": lambda x: functional.rms_norm(x, x.shape[-1:]),
        "attention": lambda q, k, v, mask=None: functional.scaled_dot_product_attention(
            q, k, v, mask
        ),
    }
    exec(probes.PRELUDE, names)
    return names | replaced


NAMES = vocabulary()


def run_torch(probe, text=None, **replaced):
    """The tensor that PyTorch gives `y`, or its refusal."""
    try:
        exec(text or probe.text, NAMES, replaced)
    except (RuntimeError, TypeError, IndexError, ValueError) as error:
        message = str(error)
        return Refusal("value" if re.search(ABOUT_A_VALUE, message) else probe.reason, message)
    return replaced["y"]


def refused(outcome, pattern=""):
    return isinstance(outcome, Refusal) and re.search(pattern, outcome.message)


# Each difference takes a probe and PyTorch's outcome, and gives nanhound's if it applies.


def a_number_may_stand_for_any_operand(probe, outcome):
    """It is then a 0-d tensor of the dtype that promotion gives."""
    if probe.op not in probes.BINARY or not refused(outcome, "invalid combination|must be Tensor"):
        return None

    def call(*operands):
        dtype = torch.result_type(*operands)
        return NAMES[probe.op](*(torch.as_tensor(x).to(dtype) for x in operands))

    return run_torch(probe, **{probe.op: call})


def every_reduction_may_leave_out_dim(probe, outcome):
    """It then reduces all dimensions, with keepdim=True too."""
    if probe.op not in ("sum", "mean", "prod", "logsumexp") or not refused(outcome):
        return None
    if not (refused(outcome, "invalid combination|missing 1 required") or "dim=[]" in probe.text):
        return None

    def call(x, dim=None, keepdim=False):
        return NAMES[probe.op](x.flatten(), 0).reshape([1] * x.ndim if keepdim else [])

    return run_torch(probe, **{probe.op: call})


def fp8_is_for_casts_and_products_only(probe, outcome):
    if re.search("e4m3|e5m2", probe.text) and probe.op not in probes.TAKE_FP8:
        return None if refused(outcome) else Refusal("dtype", "")
    return None


def a_typed_float_may_overflow(probe, outcome):
    """That is an event, which is what nanhound is there to show."""
    if "1e39" in probe.text and refused(outcome, "without overflow"):
        return run_torch(probe, probe.text.replace("1e39", "inf"))
    return None


def a_power_of_one_half_is_pow_and_not_sqrt(probe, outcome):
    """They part at -0 and -Inf. PyTorch takes pow too when the exponent is a tensor."""
    if probe.op == "pow" and probe.text.endswith("0.5)"):
        return run_torch(probe, pow=lambda x, power: x.pow(torch.full_like(x, power)))
    return None


def a_total_does_not_cast_to_a_lower_category(probe, outcome):
    given = re.search(r"(?:sum|prod)\(t_(\w+),.* dtype=(\w+)", probe.text)
    if given and not refused(outcome) and not torch.can_cast(*map(DTYPES.get, given.groups())):
        return Refusal("dtype", "")
    return None


def where_takes_no_u8_condition(probe, outcome):
    """PyTorch has deprecated it."""
    return Refusal("dtype", "") if re.search(r"where\(._u8", probe.text) else None


def solve_triangular_needs_equal_dtypes(probe, outcome):
    """As matmul does. PyTorch converts b to a's dtype, even from a wider one."""
    if probe.op == "solve_triangular" and len(set(re.findall(r"m_(\w+)", probe.text))) > 1:
        return None if refused(outcome) else Refusal("dtype", "")
    return None


def a_fully_masked_row_of_attention_is_nan(probe, outcome):
    """That is what the formula gives, and nanhound shows why. PyTorch puts zeros there."""
    if probe.op == "attention" and "[False, False]" in probe.text:
        return outcome.masked_fill((outcome == 0).all(-1, keepdim=True), torch.nan)
    return None


def gemm_takes_both_kinds_of_fp8(probe, outcome):
    """As cuBLASLt does. PyTorch has that product under another name."""
    if probe.op != "gemm" or not refused(outcome, "same dtype, but got Float8.* and Float8"):
        return None

    def call(a, b, c, **scales):
        return torch.addmm(c.float(), a.float(), b.float(), **scales).to(c.dtype)

    return run_torch(probe, gemm=call)


def a_bound_of_clamp_never_wraps(probe, outcome):
    """One outside an integer dtype is refused if it would bind. PyTorch 2.13 wraps some in u8."""
    given = re.search(r"clamp\(t_([iu]\d+), (?:min=|max=)?-?\d+(?:, -?\d+)?\)", probe.text)
    if not given:
        return None
    limits = torch.iinfo(DTYPES[given[1]])

    def call(x, min=limits.min, max=limits.max):
        if min > limits.max or max < limits.min:
            return Refusal("value", "")
        return x.long().clamp(min, max).to(x.dtype)

    return run_torch(probe, clamp=call)


def a_number_may_fill_an_expanded_view(probe, outcome):
    """No order of writing can change the result. PyTorch 2.13 allows it only as fill_."""
    filled = re.fullmatch(r"(.*); (y\[.*\]) = (\d+)", probe.text)
    if filled and refused(outcome, "single memory"):
        return run_torch(probe, "{}; {}.fill_({})".format(*filled.groups()))
    return None


DIFFERENCES = [
    a_number_may_stand_for_any_operand,
    every_reduction_may_leave_out_dim,
    fp8_is_for_casts_and_products_only,
    a_typed_float_may_overflow,
    a_power_of_one_half_is_pow_and_not_sqrt,
    a_total_does_not_cast_to_a_lower_category,
    where_takes_no_u8_condition,
    solve_triangular_needs_equal_dtypes,
    a_fully_masked_row_of_attention_is_nan,
    gemm_takes_both_kinds_of_fp8,
    a_bound_of_clamp_never_wraps,
    a_number_may_fill_an_expanded_view,
]


def without_a_cpu_kernel(probe, outcome):
    """Where PyTorch only lacks the code for a narrow float, it answers in f32."""
    lacking = refused(outcome, "not implemented for '(Half|BFloat16|Float8)")
    narrow = set(re.findall("b?f16|e4m3|e5m2", probe.text))
    if not lacking or len(narrow) != 1:
        return outcome
    (dtype,) = narrow
    if dtype.startswith("e") and probe.op not in probes.TAKE_FP8:
        return outcome
    wide = run_torch(probe, probe.text.replace(dtype, "f32"))
    return wide if refused(wide) else wide.to(DTYPES[dtype])


def typed_out(tensor):
    flat = tensor.double() if tensor.is_floating_point() else tensor
    values = f"tensor({flat.flatten().tolist()}, {DTYPE_NAMES[tensor.dtype]})"
    return f"{values}.reshape({list(tensor.shape)})"


def expectations(probe, outcome):
    if isinstance(outcome, Refusal):
        return f"expect error {outcome.reason}"
    if probe.compares == probes.TYPE:
        return f"expect y is {DTYPE_NAMES[outcome.dtype]}{list(outcome.shape)}"
    lines = f"expect y == {typed_out(outcome)}"
    if probe.compares == probes.SIGNS and outcome.is_floating_point():
        lines += f"; expect (1 / y.double() < 0) == {typed_out(1 / outcome.double() < 0)}"
    return lines


def disagreements(lines):
    """Runs the lines as one case, and halves it until each failure stands alone."""
    with tempfile.NamedTemporaryFile("w", suffix=".case") as case:
        case.write(probes.PRELUDE + "\n".join(lines))
        case.flush()
        command = [os.environ["NANHOUND"], "run", case.name, "-b", "ref"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0 and len(lines) == 1:
        yield f"{lines[0]}\n{run.stdout}{run.stderr}"
    elif run.returncode != 0:
        yield from disagreements(lines[: len(lines) // 2])
        yield from disagreements(lines[len(lines) // 2 :])


class AgreesWithPyTorch(unittest.TestCase):
    def test_a_false_expectation_is_found(self):
        lines = ["y = t_i8 + 1; expect y is i8[3]", "y = t_i8 + 1; expect y is i64[3]"]
        self.assertEqual([found.splitlines()[0] for found in disagreements(lines)], lines[1:])

    def test_every_probe(self):
        warnings.simplefilter("ignore")
        lines = []
        departures = collections.Counter()
        for probe in probes.every_probe():
            outcome = without_a_cpu_kernel(probe, run_torch(probe))
            for difference in DIFFERENCES:
                ours = difference(probe, outcome)
                if ours is not None:
                    outcome = ours
                    departures[difference.__name__] += 1
            note = outcome.message.partition("\n")[0] if refused(outcome) else ""
            lines.append(f"{probe.text}; {expectations(probe, outcome)}  # {note}")
        print(f"PyTorch {torch.__version__}: {len(lines)} comparisons, departing in {departures}")
        batches = (lines[start : start + BATCH] for start in range(0, len(lines), BATCH))
        found = (failure for batch in batches for failure in disagreements(batch))
        report = "\n".join(itertools.islice(found, MOST_REPORTED))
        if report:
            self.fail(report)


if __name__ == "__main__":
    torch.set_num_threads(1)
    # PyTorch's own kernels are the peer. With AVX-512, oneDNN's gelu gives NaN for Inf.
    torch.backends.mkldnn.enabled = False
    unittest.main()
