"""nanhound check, on results that are computed here."""

import random
import struct
import unittest

from dumps import INF, NAN, FolderTest, tensor


def f32(value):
    return struct.unpack("f", struct.pack("f", value))[0]


def tf32(value):
    bits = struct.unpack("I", struct.pack("f", value))[0]
    return struct.unpack("f", struct.pack("I", (bits + 0x1000) & ~0x1FFF))[0]


def dot(row, column, cut=f32):
    total = 0.0
    for a, b in zip(row, column, strict=True):
        total = f32(total + f32(cut(a) * cut(b)))
    return total


class Check(FolderTest):
    def check(self, formula, *options, exit=0, **tensors):
        name = self.write("all.safetensors", tensors)
        return self.nanhound("check", formula, name, "--got", "y", *options, exit=exit)

    def finding(self, *arguments, exit=1, **tensors):
        [case] = self.check(*arguments, exit=exit, **tensors).record["cases"]
        self.assertEqual(case["passed"], exit == 0)
        [finding] = case["runs"][0]["findings"]
        return finding

    def test_a_long_product_passes_and_tf32_is_named(self):
        generator = random.Random(1)
        rows = [[f32(generator.gauss(0, 1)) for _ in range(4096)] for _ in range(9)]
        b = rows.pop()
        given = {"a": tensor("f32", sum(rows, []), [8, 4096]), "b": tensor("f32", b)}
        right = tensor("f32", [dot(row, b) for row in rows])
        self.assertIn("y is a right answer", self.check("a @ b", y=right, **given).out)
        cut = tensor("f32", [dot(row, b, tf32) for row in rows])
        for formula, op in [("a @ b", "matmul"), ("a @ b + 0", "fused")]:
            finding = self.finding(formula, y=cut, **given)
            self.assert_has(finding, verdict="suspect", op=op, name="y")
            self.assertIn("TF32", finding["explanation"])
            self.check(formula, "--contract", "inputs=tf32", y=cut, **given)

    def test_a_pass_says_its_resolution_and_a_failure_its_size(self):
        generator = random.Random(2)
        x = [f32(generator.random()) for _ in range(8 * 4096)]
        sums = [sum(x[first : first + 4096]) for first in range(0, len(x), 4096)]
        given = {"x": tensor("f32", x, [8, 4096])}
        done = self.check("sum(x, 1)", "--html", "r.html", y=tensor("f32", sums), **given)
        [case] = done.record["cases"]
        resolution = case["resolution"]
        self.assertEqual(case["result"]["resolution"], resolution)
        self.assertLess(resolution, 1e-4)
        for text in done.out, (self.folder / "r.html").read_text():
            self.assertIn(f"an error of {100 * resolution:.2g}% would have shown", text)
        scaled = tensor("f32", [it * (1 + 2 * resolution) for it in sums])
        [case] = self.check("sum(x, 1)", exit=1, y=scaled, **given).record["cases"]
        self.assertIsNone(case["resolution"])
        self.assertRegex(case["runs"][0]["findings"][0]["size"], "times one rounding to f32")

    def test_the_wrong_element_is_named(self):
        a = tensor("f16", [1, 2, 3, 4], [2, 2])
        y = tensor("f16", [2, 6, 12, 21], [2, 2])
        self.assert_has(
            self.finding("s = a * a\ns + a", a=a, y=y), verdict="violation", index=[1, 1]
        )

    def test_each_of_several_results_has_its_own_verdict(self):
        formula = "m = mean(a); a - m, m"
        given = {"a": tensor("f32", [1, 2, 6]), "y": tensor("f32", [-2, -1, 3])}
        right = self.check(formula, "--got", "z", z=tensor("f32", [3], []), **given)
        self.assertRegex(right.out, "y is a right answer.*\n.*z is a right answer")
        self.assertEqual([it["name"] for it in right.record["cases"][0]["other_results"]], ["z"])
        wrong = self.check(formula, "--got", "z", z=tensor("f32", [4], []), exit=1, **given)
        [finding] = wrong.record["cases"][0]["runs"][0]["findings"]
        self.assert_has(finding, verdict="violation", name="z")
        self.assertIn("y is a right answer", wrong.out)
        self.assertNotIn("z is a right answer", wrong.out)
        mistyped = self.check(formula, "--got", "z", z=tensor("f16", [3], []), exit=1, **given)
        self.assertNotIn("is a right answer", mistyped.out)

    def test_a_formula_reads_hundreds_of_tensors(self):
        for count in 7, 8, 9, 15, 16, 300:
            given = {f"a{i}": tensor("i32", [i, 1]) for i in range(count)}
            total = count * (count - 1) // 2
            self.check(" + ".join(given), y=tensor("i32", [total, count]), **given)
            self.check(" + ".join(given), y=tensor("i32", [total - 1, count]), exit=1, **given)

    def test_an_index_near_a_tie_may_choose_either_element(self):
        formula = "gather(v, 0, argmax(a / 3, 0, keepdim=True))"
        given = {"a": tensor("f32", [1, 1 + 2**-23, 0]), "v": tensor("f32", [5, 5.001, 9])}
        self.check(formula, y=tensor("f32", [5]), **given)
        self.check(formula, y=tensor("f32", [5.001]), **given)
        self.check(formula, y=tensor("f32", [9]), exit=1, **given)

    def test_a_bad_index_is_refused_unless_it_is_masked(self):
        given = {"v": tensor("f32", [5, 6]), "t": tensor("i64", [1, -100])}
        refused = self.check("2 * gather(v, 0, t)", y=tensor("f32", [12, NAN]), exit=2, **given)
        self.assertIn("the index -100 is outside dimension 0", refused.err)
        masked = "where(t >= 0, gather(v, 0, t), 0)"
        self.check(masked, y=tensor("f32", [6, 0]), **given)
        self.check(masked, y=tensor("f32", [6, 1]), exit=1, **given)

    def test_integers_beyond_a_double_stay_exact_through_a_write(self):
        given = {"x": tensor("i64", [2**60 + 1] * 4)}
        for formula in "v = clone(x); v[0] = 2; sum(v)", "v = -x; v[0] = -2.0; -sum(v)":
            self.check(formula, y=tensor("i64", [3 * 2**60 + 5], []), **given)
            self.check(formula, y=tensor("i64", [3 * 2**60 + 4], []), exit=1, **given)

    def test_npy_files_bind_their_stems(self):
        files = [self.write(name, tensor("i32", [3])) for name in ["a.npy", "my b.npy"]]
        files.append(self.write("out.npy", tensor("i32", [9])))
        self.nanhound("check", "a * b", *files, "--got", "out", "--bind", "b=my b")
        self.nanhound("check", "a + b", *files, "--got", "out", "--bind", "b=my b", exit=1)

    def test_names_that_are_not_operands_are_not_loaded(self):
        a = tensor("f32", [1, 2], [1, 2])
        unreadable = tensor("date", [1])
        given = dict.fromkeys(["sum", "dim", "T", "t"], unreadable)
        self.check("t = a.T; sum(t, dim=0)", a=a, y=tensor("f32", [3]), **given)

    def test_a_wrong_shape_or_dtype_is_a_violation(self):
        a = tensor("f32", [1, 2])
        for oracle, y in [
            ("shape", tensor("f32", [1, 2], [1, 2])),
            ("dtype", tensor("f16", [1, 2])),
        ]:
            self.assert_has(self.finding("abs(a)", a=a, y=y), verdict="violation", oracle=oracle)

    def test_nan_must_be_where_it_belongs(self):
        a = tensor("f32", [NAN, INF, 1])
        self.assertIn("2 NaN or Inf", self.check("a * 2 - 1", a=a, y=a).out)
        self.check("a * 2 - 1", a=a, y=tensor("f32", [0, INF, 1]), exit=1)
        self.check("a * 2 - 1", a=a, y=tensor("f32", [NAN, INF, NAN]), exit=1)

    def test_what_cannot_be_judged_fails(self):
        given = {"a": tensor("f16", [1] * 4096), "y": tensor("f16", [2048], [])}
        self.assert_has(
            self.finding("sum(a)", "--contract", "acc=f16", **given), verdict="inconclusive"
        )

    def test_a_divergence_fails_only_on_request(self):
        given = {"a": tensor("f32", [1e8, 1, -1e8]), "y": tensor("f32", [0], [])}
        self.assert_has(self.finding("sum(a)", exit=0, **given), verdict="divergence")
        self.check("sum(a)", "--fail-on", "divergence", exit=1, **given)

    def test_a_known_finding_passes(self):
        given = {"a": tensor("f32", [1]), "y": tensor("f32", [2])}
        self.write("list.known", self.finding("abs(a)", **given)["known_line"].encode())
        self.check("abs(a)", "--known", "list.known", **given)
        self.check("abs(-a)", "--known", "list.known", exit=1, **given)

    def test_a_result_is_not_right_if_zeros_would_be_too(self):
        generator = random.Random(1)
        formula = "matmul(a, b, out=f32)"
        for terms in (1024, 4096):
            bits = [
                generator.randrange(0x28, 0x40) | generator.getrandbits(1) << 7
                for _ in range(9 * terms)
            ]
            given = {
                "a": tensor("e4m3", bits[terms:], [8, terms]),
                "b": tensor("e4m3", bits[:terms], [terms, 1]),
            }
            finding = self.finding(formula, y=tensor("f32", [0] * 8, [8, 1]), **given)
            self.assertIn(finding["verdict"], ("inconclusive", "suspect"))

    def test_zeros_pass_where_they_are_right(self):
        for values in [0] * 64, [1, -1] * 32, [1e-30] * 64:
            self.check("sum(a * a * a)", a=tensor("f32", values), y=tensor("f32", [0], []))

    def test_bad_input_names_its_cause(self):
        one = tensor("f32", [1])
        for arguments, message in [
            (["a + q"], "unknown name 'q'"),
            (["a +"], "expected a value"),
            (["y * 1"], "the result to be checked"),
            (["1 + 1"], "reads no tensor"),
            (["a @ ones([2])"], "cannot multiply"),
            (["a + empty([1])"], "undefined"),
            (["a", "--contract", "tf32"], "option 'tf32'"),
            (["a + b", "--bind", "b=absent"], "no file has a tensor 'absent'"),
            (["a", "--bind", "b"], "--bind takes"),
            (["a", "--got", "y"], "the formula has 1 result, and 2 were given"),
            (["a, -a"], "the formula has 2 results, and 1 was given"),
            (["a", self.write("a.npy", one)], "both a.npy and all.safetensors"),
        ]:
            with self.subTest(arguments):
                formula, *rest = arguments
                name = self.write("all.safetensors", {"a": one, "y": one})
                done = self.nanhound("check", formula, *rest, name, "--got", "y", exit=2)
                self.assertIn(message, done.err)
        self.assertIn("--got", self.nanhound("check", "a", "a.npy", exit=2).err)
        self.assertIn("hold 'a'", self.nanhound("check", "a", "a.npy", "--got", "y", exit=2).err)


if __name__ == "__main__":
    unittest.main()
