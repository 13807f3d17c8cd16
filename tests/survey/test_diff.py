"""nanhound diff, on pairs whose answers are known by construction."""

# ruff: noqa: E501
import resource
import unittest

from dumps import INF, NAN, FolderTest, tensor

ONE = tensor("f32", [1])
TWO = tensor("f32", [2])
F64_MAX = 1.7976931348623157e308
COUNTS = ("different", "nan", "inf", "zero", "zero_sign", "rounded")

# Why, A's dtype and value, B's, the counts that are 1, and the distance with its unit.
# fmt: off
PAIRS = [
    ("equal",                   "f32", 1.5,       "f32", 1.5,          "",                    0, "f32"),
    ("NaN equals NaN",          "f32", NAN,       "f32", -NAN,         "",                    0, "f32"),
    ("in any dtype",            "f16", INF,       "f64", INF,          "",                    0, "f16"),
    ("NaN on one side",         "f32", 1,         "f32", NAN,          "different nan",       0, "f32"),
    ("NaN outranks Inf",        "f32", NAN,       "f32", INF,          "different nan",       0, "f32"),
    ("Inf outranks zero",       "f32", 0,         "f32", INF,          "different inf",       0, "f32"),
    ("opposite infinities",     "f32", -INF,      "f32", INF,          "different inf",       0, "f32"),
    ("sign of zero",            "f32", 0.0,       "f16", -0.0,         "different zero_sign", 0, "f16"),
    ("flushed",                 "f32", 2**-149,   "f32", 0,            "different zero",      1, "f32"),
    ("across zero",             "f16", 2**-24,    "f16", -2**-24,      "different",           2, "f16"),
    ("across a binade",         "f32", 1 - 2**-24, "f32", 1 + 2**-23,  "different",           2, "f32"),
    ("into the normals",        "f16", 2**-15,    "f16", 2**-14,       "different",         512, "f16"),
    ("f64 neighbours",          "f64", 1,         "f64", 1 + 2**-52,   "different",           1, "f64"),
    ("f64 subnormals",          "f64", 5e-324,    "f64", 2**-1022,     "different",   2**52 - 1, "f64"),
    ("all of f64",              "f64", F64_MAX,   "f64", -F64_MAX,     "different", 2.0**64 - 2**53, "f64"),
    ("a tie goes down to even", "f16", 1,         "f32", 1 + 2**-11,   "rounded",             0, "f16"),
    ("a tie goes up to even",   "f32", 1 + 3 * 2**-11, "f16", 1,       "different",           2, "f16"),
    ("just past a tie",         "f16", 1,         "f64", 1 + 2**-11 + 2**-52, "different",    1, "f16"),
    ("a subnormal tie",         "f32", 3 * 2**-25, "f16", 2**-23,      "rounded",             0, "f16"),
    ("underflow is a zero",     "f32", 1e-9,      "f16", 0,            "different zero",      0, "f16"),
    ("overflow is an Inf",      "f32", 1e5,       "f16", INF,          "different inf",       0, "f16"),
    ("saturated",               "f32", 2**17,     "f16", 65504,        "different",        1025, "f16"),
    ("bf16 has fewer bits",     "f16", 1 + 2**-6, "bf16", 0x3F80,      "different",           2, "bf16"),
    ("and so has e5m2",         "e4m3", 0x3C,     "e5m2", 0x3C,        "different",           2, "e5m2"),
    ("i64 is exact",            "i64", 2**62,     "i64", 2**62 + 1,    "different",           1, "i64"),
    ("all of i64",              "i64", -2**63,    "i64", 2**63 - 1,    "different",     2.0**64, "i64"),
    ("same bytes, other value", "i8",  -1,        "u8",  255,          "different",         256, "i8"),
    ("integer zero",            "bool", 1,        "i32", 0,            "different zero",      1, "bool"),
    ("has no sign",             "i32", 0,         "f32", -0.0,         "",                    0, "f32"),
    ("is never rounded",        "i64", 2**53 + 1, "f64", 2**53,        "different",           1, "f64"),
    ("against a fraction",      "i8",  1,         "f16", 1.5,          "different",         512, "f16"),
    ("against NaN",             "f32", NAN,       "i64", 3,            "different nan",       0, "f32"),
]
# fmt: on


class Diff(FolderTest):
    def diff(self, a, b, *args, exit=0, ending=".safetensors"):
        paths = self.write("a" + ending, a), self.write("b" + ending, b)
        result = self.nanhound("diff", *paths, *args, exit=exit)
        return result, {t["name"]: t for t in result.record["tensors"]}

    def test_classes_and_distances_either_way_round(self):
        a = {row[0]: tensor(row[1], [row[2]]) for row in PAIRS}
        b = {row[0]: tensor(row[3], [row[4]]) for row in PAIRS}
        for _, found in (self.diff(a, b), self.diff(b, a)):
            for why, *_, counts, ulps, unit in PAIRS:
                with self.subTest(why):
                    self.assert_has(found[why], **{c: int(c in counts.split()) for c in COUNTS})
                    self.assert_has(found[why]["ulps"], max=ulps, dtype=unit)
                    self.assertEqual(found[why]["status"] == "same", "different" not in counts)

    def test_places_and_histogram_across_blocks(self):
        a, b = [1.0] * 60_000, [1.0] * 60_000
        for i, ulps in enumerate([1, 2, 3, 4, 15, 16, 255, 256, 65535, 65536, 65536]):
            b[20_000 + 3000 * i] += ulps * 2**-23
        a[50_001], b[59_999] = NAN, -INF
        result, found = self.diff(*({"y": tensor("f32", v, [60, 1000])} for v in (a, b)))
        y = found["y"]
        self.assert_has(y, elements=60_000, different=13, max_abs=2**-7)
        self.assertEqual(y["first_different"], {"index": [20, 0], "a": 1, "b": 1 + 2**-23})
        self.assertEqual(y["first_nan"], {"index": [50, 1], "a": "nan", "b": 1})
        self.assertEqual(y["first_inf"], {"index": [59, 999], "a": 1, "b": "-inf"})
        self.assertEqual(y["ulps"]["worst"], {"index": [47, 0], "a": 1, "b": 1 + 2**-7})
        self.assertEqual(
            y["ulps"]["histogram"], {"1": 1, "2": 2, "4": 2, "16": 2, "256": 2, "65536": 2}
        )
        self.assertEqual(
            result.out.splitlines()[0], "first difference: y[20, 0]: 1 in A, 1.0000001 in B"
        )
        self.assertIn("1 at 1; 2 at 2 to 3; 2 at 4 to 15;", result.out)

    def test_values_that_differ_are_printed_differently(self):
        result, _ = self.diff({"n": tensor("i64", [2**62 + 1])}, {"n": tensor("f64", [2**62])})
        a, b = result.out.splitlines()[0].split(": ")[-1].removesuffix(" in B").split(" in A, ")
        self.assertEqual((int(a), float(b)), (2**62 + 1, 2**62))

    def test_a_rounded_copy_agrees_and_says_why(self):
        a, b = ({"w": tensor(dtype, [0.1, 1])} for dtype in ("f32", "f16"))
        result, _ = self.diff(a, b, "--fail-on", "divergence")
        self.assertTrue(result.out.startswith("no difference beyond rounding\n"))
        self.assertIn("ULPs are those of the narrower; not counted: 1 element", result.out)

    def test_across_dtypes_the_relative_error_and_its_growth(self):
        a = {name: tensor("f32", [3, 4, NAN]) for name in "wxyz"}
        offsets = {"w": 0, "x": 1 / 64, "y": 1 / 2, "z": 1}
        b = {name: tensor("f16", [3, 4 + it, 1]) for name, it in offsets.items()}
        for result, found in (self.diff(a, b), self.diff(b, a)):
            for name, it in offsets.items():
                self.assertAlmostEqual(found[name]["relative_error"], it / 5)
            self.assertIn("the relative error is 0.0031 in x, and 0.2 in z\n", result.out)
            self.assertIn("it grows most from 0.0031 in x to 0.1 in y\n", result.out)
        self.assertNotIn("relative_error", self.diff(a, a)[1]["x"])

    def test_tensors_pair_by_name(self):
        a = {"gone": ONE, "both": ONE, "turned": tensor("f32", [1, 2], [1, 2])}
        b = {"turned": tensor("f32", [1, 2], [2, 1]), "new": ONE, "both": ONE}
        result, found = self.diff(a, b, ending=".npz")
        self.assertEqual(
            [(name, t["status"]) for name, t in found.items()],
            [("gone", "only_a"), ("both", "same"), ("turned", "shape"), ("new", "only_b")],
        )
        self.assertIn("first difference: turned is f32[1, 2] in A, f32[2, 1] in B", result.out)
        self.assertRegex(result.out, r"(?s)\ngone [^\n]*only in A\n.*\nnew [^\n]*only in B\n")

    def test_order_is_the_files_unless_its_writer_sorted_the_names(self):
        for ending, names, order, first in [
            (".npz", ["q", "layer10", "layer2"], "file", "q"),
            (".npz", ["layer10", "layer2"], "file", "layer10"),
            (".npz", ["x", "half"], "file", "x"),
            (".safetensors", ["q", "layer10", "layer2"], "file", "q"),
            (".safetensors", ["layer10", "layer2"], "name", "layer2"),
            (".safetensors", ["layer10", "layer2", "half"], "name", "half"),
        ]:
            a = {name: tensor("f16" if name == "half" else "f32", [1]) for name in names}
            result, _ = self.diff(a, dict.fromkeys(names, TWO), ending=ending)
            self.assert_has(result.record, order=order, first_tensor=first)

    def test_order_goes_by_content_and_not_by_ending(self):
        for real, shown, names in [
            (".npz", ".safetensors", ["l10", "l2", "a"]),
            (".npz", "", ["l10", "l2", "a"]),
            (".safetensors", ".npz", ["a", "l2", "l10"]),
        ]:
            path = self.write("w" + real, {"l10": ONE, "l2": ONE, "a": tensor("f16", [1])})
            copy = self.write("copy" + shown, (self.folder / path).read_bytes())
            scanned = self.nanhound("scan", copy).record["files"][0]
            for record in (scanned, self.nanhound("diff", copy, path).record):
                self.assertEqual([t["name"] for t in record["tensors"]], names)

    def test_an_npy_file_needs_no_name(self):
        self.write("cpu.npy", ONE)
        self.write("gpu.npy", TWO)
        self.write("one.npz", {"arr_0": TWO})
        self.write("many.npz", {"other": ONE, "cpu": TWO})
        for other in ("gpu.npy", "one.npz", "many.npz"):
            self.assertEqual(self.nanhound("diff", "cpu.npy", other).record["first_tensor"], "cpu")

    def test_folders_may_hold_more_files_than_can_be_open(self):
        for step in range(100):
            self.write(f"cpu/step{step}/y.npy", ONE)
            self.write(f"gpu/step{step}/y.npy", ONE if step < 9 else TWO)
        self.write("cpu/w.npz", {"y": ONE})
        self.write("gpu/w.npz", {"y": ONE})
        self.write("gpu/step3/y.npy", b"not a tensor")

        def limit_files():
            resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

        result = self.nanhound("diff", "cpu/", "gpu", exit=2, preexec_fn=limit_files)
        found = {t["name"]: t["status"] for t in result.record["tensors"]}
        self.assertEqual((len(found), result.record["first_tensor"]), (101, "step9/y"))
        self.assertEqual([name for name in found if found[name] == "error"], ["step3/y"])
        self.assertEqual(found["w.npz/y"], "same")
        self.assertIn("gpu/step3/y.npy", result.err)
        scanned = self.nanhound("scan", "cpu", preexec_fn=limit_files)
        self.assertEqual(len(scanned.record["files"]), 101)

    def test_only_fail_on_fails(self):
        a = {"y": tensor("f32", [1, NAN, 0])}
        for values, hits in [
            ([1, NAN, 0], []),
            ([2, NAN, 0], ["divergence"]),
            ([1, NAN, -0.0], ["divergence"]),
            ([1, 1, 0], ["nan", "divergence"]),
            ([INF, NAN, 0], ["inf", "divergence"]),
            ([0, NAN, 0], ["zero", "divergence"]),
        ]:
            b = {"y": tensor("f32", values)}
            self.diff(a, b)
            for kind in ("nan", "inf", "zero", "divergence"):
                self.diff(a, b, "--fail-on", kind, exit=kind in hits)
        self.diff(a, {**a, "more": ONE}, "--fail-on", "divergence", exit=1)
        self.diff(a, {"y": ONE}, "--fail-on", "divergence", exit=1)

    def test_comparing_nothing_is_no_agreement(self):
        for a, b, exit, why in [
            ({"x": ONE}, {"y": ONE}, 3, "no names match"),
            ({}, {"y": ONE}, 3, "A holds no tensor"),
            ({"x": ONE}, {}, 3, "B holds no tensor"),
            ({}, {}, 3, "neither side holds a tensor"),
            ({"x": ONE}, {"x": tensor("date", [1])}, 2, "no tensor could be read from both sides"),
        ]:
            self.assertRegex(self.diff(a, b, exit=exit)[0].out, f"^nothing was compared: {why}")
        hollow = {"x": tensor("f32", [])}
        self.diff(hollow, hollow, exit=3)
        self.diff(hollow, hollow, "--fail-on", "nan", exit=3)
        self.diff(hollow, hollow, "--fail-on", "divergence")
        self.diff({"x": ONE}, {"y": ONE}, "--fail-on", "nan", exit=3)
        self.diff({}, {}, "--fail-on", "divergence", exit=3)

    def test_a_nan_or_an_inf_with_no_match_is_on_one_side_only(self):
        for kind, value in ("nan", NAN), ("inf", -INF):
            bad = {"x": ONE, "y": tensor("f32", [1, value])}
            for other in {"x": ONE}, {"x": ONE, "y": ONE}:
                for a, b, side in (bad, other, "a"), (other, bad, "b"):
                    result, found = self.diff(a, b, "--fail-on", kind, exit=1)
                    self.assertEqual(found["y"][f"first_{kind}"], {"index": [1], side: str(value)})
                    self.assertIn("on one side only in 1 element, first y[1]", result.out)
        self.diff({"x": ONE, "y": ONE}, {"x": ONE}, "--fail-on", "nan,inf")

    def test_the_rest_is_compared_after_a_bad_tensor(self):
        result, found = self.diff(
            {"n": ONE, "y": ONE}, {"n": tensor("date", [1]), "y": ONE}, exit=2
        )
        self.assertEqual([t["status"] for t in found.values()], ["error", "same"])
        self.assertTrue(result.out.startswith("no difference in the 1 tensor that could be"))
        self.assertIn("b.safetensors: tensor 'n'", result.err)

    def test_a_json_name_has_one_form_in_both_commands(self):
        forms = {}

        def note_forms(value):
            for key, member in value.items() if isinstance(value, dict) else ():
                form = "element" if isinstance(member, dict) and "index" in member else type(member)
                is_number = form in (int, float) or member in ("nan", "inf", "-inf")
                forms.setdefault(key, set()).add("number" if is_number else form)
                note_forms(member)
            for item in value if isinstance(value, list) else ():
                note_forms(item)

        a, b = ({"y": tensor("f32", values)} for values in ([NAN, INF, 0, 2], [1, 1, 1, 1]))
        result, found = self.diff(a, b)
        note_forms([result.record, self.nanhound("scan", "a.safetensors").record])
        self.assertEqual({key: seen for key, seen in forms.items() if len(seen) > 1}, {})
        self.assert_has(result.record, path_a="a.safetensors", path_b="b.safetensors")
        self.assertEqual([found["y"][key]["shape"] for key in ("type_a", "type_b")], [[4], [4]])

    def test_bad_usage(self):
        self.write("a.npy", ONE)
        for args, cause in [
            (["a.npy"], "needs two"),
            (["a.npy", "no.npy"], "no.npy"),
            (["a.npy", "a.npy", "--fail-on", "wrap"], "cannot fail on wrap"),
        ]:
            self.assertIn(cause, self.nanhound("diff", *args, exit=2).err)


if __name__ == "__main__":
    unittest.main()
