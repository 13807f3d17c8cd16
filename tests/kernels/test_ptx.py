"""Each build of the kernels rounds, fuses and flushes as its contract says, by its PTX."""

import os
import re
import unittest
from pathlib import Path

BUILDS = ("standard", "ftz", "fastmath")

# The whole of an op's arithmetic on f32, by build. Without a rounding mode, PTX rounds to nearest.
INSTRUCTIONS = {
    "add": ("add", "add.ftz", "add.ftz"),
    "sub": ("sub", "sub.ftz", "sub.ftz"),
    "mul": ("mul", "mul.ftz", "mul.ftz"),
    "add_scaled": ("fma.rn", "fma.rn.ftz", "fma.rn.ftz"),
    "div": ("div.rn", "div.rn.ftz", "div.approx.ftz"),
    "reciprocal": ("rcp.rn", "rcp.rn.ftz", "rcp.approx.ftz"),
    "sqrt": ("sqrt.rn", "sqrt.rn.ftz", "sqrt.approx.ftz"),
    "rsqrt": ("rsqrt.approx", "rsqrt.approx.ftz", "rsqrt.approx.ftz"),
}

# What fastmath puts in the place of a function. The accurate ones are polynomials.
APPROXIMATIONS = {"exp": "ex2", "log": "lg2", "sin": "sin", "cos": "cos", "tanh": "tanh"}


def kernels_of(build):
    """Each kernel's instructions, by its name."""
    text = (Path(os.environ["PTX_FOLDER"]) / f"{build}.ptx").read_text()
    return {
        name: re.findall(r"^[\s{]*([a-z0-9]+(?:\.\w+)+)\s", body, re.MULTILINE)
        for name, body in re.findall(r"\.entry (\w+)\(.*?\n\{(.*?)\n\}\n", text, re.DOTALL)
    }


KERNELS = {build: kernels_of(build) for build in BUILDS}


def arithmetic(build, kernel):
    return [
        instruction
        for instruction in KERNELS[build][kernel]
        if re.search(r"\.f(16|32|64)$", instruction)
        and not instruction.startswith(("ld.", "st.", "mov.", "selp."))
    ]


class Ptx(unittest.TestCase):
    def test_basic_arithmetic_is_one_instruction(self):
        for op, wanted in INSTRUCTIONS.items():
            for build, instruction in zip(BUILDS, wanted):
                with self.subTest(op=op, build=build):
                    self.assertEqual(arithmetic(build, f"{op}_f32"), [f"{instruction}.f32"])
                    self.assertEqual(arithmetic(build, f"{op}_f64"), [f"{wanted[0]}.f64"])

    def test_only_fastmath_approximates_functions(self):
        for op, approximation in APPROXIMATIONS.items():
            with self.subTest(op):
                self.assertIn("fma.rn.f32", arithmetic("standard", f"{op}_f32"))
                self.assertIn("fma.rn.ftz.f32", arithmetic("ftz", f"{op}_f32"))
                fast = [used for used in arithmetic("fastmath", f"{op}_f32") if "mul" not in used]
                self.assertRegex(" ".join(fast), rf"^{approximation}\.approx(\.ftz)?\.f32$")

    def test_a_maximum_keeps_nan(self):
        """PTX's own max returns the other operand."""
        for build in BUILDS:
            self.assertFalse({"max.f32", "max.ftz.f32"} & set(arithmetic(build, "maximum_f32")))

    def test_a_floored_quotient_divides_exactly(self):
        for build in BUILDS:
            divisions = {used for used in arithmetic(build, "floor_divide_f32") if "div" in used}
            self.assertEqual(divisions, {"div.rn.f64"})

    def test_a_cast_to_f16_rounds_once(self):
        for build in BUILDS:
            self.assertEqual(arithmetic(build, "narrow_f16"), ["cvt.rn.f16.f64"])

    def test_a_tree_adds_in_shared_memory_between_barriers(self):
        for build, add in zip(BUILDS, INSTRUCTIONS["add"]):
            order = " ".join(KERNELS[build]["fold_f32"])
            self.assertRegex(order, rf"bar\.sync.*ld\.shared.* {add}\.f32 .*st\.shared.*bar\.sync")


if __name__ == "__main__":
    unittest.main()
