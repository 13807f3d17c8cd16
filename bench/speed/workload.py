"""A formula with its operands, as the benchmark of verdicts describes it."""

import zlib
from enum import Enum
from typing import NamedTuple, Optional

DTYPES = ("bf16", "f16", "f32")


class Kind(Enum):
    """A class of work, and the most that it may take, in multiples of the peer's time."""

    ELEMENTWISE = "Elementwise ops and chains", 0.5
    REDUCTION = "Reductions", 0.5
    NORM = "Norms, softmax and losses", 0.5
    PRODUCT = "Products, MLPs and attention", 3.0
    SMALL = "A call on 8 by 8", 3.0

    def __init__(self, title: str, at_most: float) -> None:
        self.title = title
        self.at_most = at_most


class Workload(NamedTuple):
    """An operand is an expression in the names of `torch`. If it gives f32, it is then cast to
    the dtype that is being measured."""

    kind: Kind
    formula: str
    operands: dict[str, str]
    dtypes: tuple[str, ...] = DTYPES
    in_torch: Optional[str] = None  # the formula, where PyTorch spells it otherwise
    needs: Optional[str] = None  # an op without which the row is left out


def usual_dtype(name: str, workload: Workload) -> str:
    """Spreads the dtypes over the rows, and keeps a row's when others are added."""
    return workload.dtypes[zlib.crc32(name.encode()) % len(workload.dtypes)]


def normal(*shape: int) -> str:
    return f"randn({list(shape)})"


def positive(*shape: int) -> str:
    return f"rand({list(shape)}) + 0.5"


def weights(*shape: int, fan_in: int) -> str:
    """Scaled so that a product with them is about as large as its other factor."""
    return f"{normal(*shape)} / {fan_in} ** 0.5"


def probabilities(*shape: int) -> str:
    return f"softmax({normal(*shape)}, -1)"


def int8s(*shape: int) -> str:
    return f"randint(-127, 128, {list(shape)}, dtype=int8)"


def indices(*shape: int, below: int) -> str:
    return f"randint({below}, {list(shape)})"
