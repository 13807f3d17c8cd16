"""nanhound scan, on files whose answers are known by construction."""

import json
import math
import resource
import struct
import unittest

from dumps import INF, NAN, FolderTest, Tensor, npy, tensor

# The ties at which a cast changes its result's class, and the class that each goes to, by
# round-to-nearest-even: half the least subnormal, the midpoint below the least normal, and the
# midpoint above the largest value. e4m3's largest is even, so its last tie rounds down.
TIES = {
    "f16": (2**-25, 2**-14 - 2**-25, 65520, "overflow"),
    "bf16": (2**-134, 2**-126 - 2**-134, 2**128 - 2**119, "overflow"),
    "e4m3": (2**-10, 2**-6 - 2**-10, 464, None),
    "e5m2": (2**-17, 2**-14 - 2**-17, 61440, "overflow"),
}

# Over every bit pattern: NaNs, subnormals, the largest value and the least.
PATTERNS = {
    "f16": ("H", 2046, 2046, 65504, 2**-24),
    "bf16": ("H", 254, 254, 2**128 - 2**120, 2**-133),
    "e4m3": ("B", 2, 14, 448, 2**-9),
    "e5m2": ("B", 6, 6, 57344, 2**-16),
}


def neighbour(dtype, value, step):
    real, whole = {"f32": "fi", "f64": "dq"}[dtype]
    bits = struct.unpack(whole, struct.pack(real, value))[0]
    return struct.unpack(real, struct.pack(whole, bits + step))[0]


class Scan(FolderTest):
    def scan(self, tensors, *args, exit=0):
        result = self.nanhound("scan", self.write("w.safetensors", tensors), *args, exit=exit)
        return result, {t["name"]: t for t in result.record["files"][0]["tensors"]}

    def test_counts_places_and_range(self):
        values = [1.5, -0.0, -INF, 0.0, NAN, -7.25, 2**-149, INF, INF, NAN, 0.1, -(2**-127)]
        result, found = self.scan({"w": tensor("f32", values, [3, 4])})
        self.assert_has(found["w"], dtype="f32", shape=[3, 4], elements=12, all_zero=False)
        self.assert_has(found["w"], nan=2, inf=3, pos_inf=2, neg_inf=1, zero=2, subnormal=2)
        self.assert_has(found["w"], first_nan={"index": [1, 0]}, first_inf={"index": [0, 2]})
        self.assert_has(found["w"], min=-7.25, max=1.5, smallest=2**-149)
        self.assertEqual(
            found["w"]["casts"]["f16"], {"overflow": 0, "underflow": 2, "subnormal": 0}
        )
        self.assertEqual(
            result.out.splitlines()[:3],
            [
                "w.safetensors: 2 NaN and 3 Inf in 1 tensor (12 elements)",
                "  NaN is in 1 tensor, first at w[1, 0]",
                "  Inf is in 1 tensor, first at w[0, 2]",
            ],
        )

    def test_casts_change_class_exactly_at_the_ties(self):
        tensors, wanted = {}, {}
        for cast, (zero, normal, top, at_top) in TIES.items():
            edges = [
                (zero, ["underflow", "underflow", "subnormal"]),
                (normal, ["subnormal", None, None]),
                (top, [None, at_top, "overflow"]),
            ]
            for dtype in ("f32", "f64"):
                for tie, classes in edges:
                    for step, lost in zip((-1, 0, 1), classes, strict=True):
                        value = neighbour(dtype, tie, step)
                        name = f"{value.hex()} from {dtype} to {cast}"
                        tensors[name] = tensor(dtype, [value, -value])
                        wanted[name] = (cast, {lost: 2} if lost else {})
        _, found = self.scan(tensors)
        for name, (cast, loss) in wanted.items():
            self.assertEqual({k: n for k, n in found[name]["casts"][cast].items() if n}, loss, name)

    def test_every_pattern_of_the_narrow_floats(self):
        for dtype, (code, nans, subnormals, top, least) in PATTERNS.items():
            count = 256 ** struct.calcsize(code)
            data = struct.pack(f"<{count}{code}", *range(count))
            found = self.scan({"w": Tensor(dtype, [count], data)})[1]["w"]
            infs = int(dtype != "e4m3")
            self.assert_has(found, nan=nans, pos_inf=infs, neg_inf=infs, subnormal=subnormals)
            self.assert_has(found, zero=2, min=-top, max=top, smallest=least)
            self.assert_has(found["casts"][dtype], overflow=0, underflow=0, subnormal=subnormals)

    def test_values_are_exact(self):
        rows = [
            ("f64", [math.nextafter(1, 2), -1.7976931348623157e308, 5e-324], 5e-324),
            ("i64", [2**63 - 1, -(2**53) - 1, 0], 2**53 + 1),
            ("i64", [-(2**63)], 2**63),
            ("i32", [-(2**31), 7], 7),
            ("i16", [-300, 0, 301], 300),
            ("i8", [-128, 127], 127),
            ("u8", [255, 0, 200], 200),
            ("bool", [0, 1], 1),
        ]
        _, found = self.scan({str(i): tensor(*row[:2]) for i, row in enumerate(rows)})
        for i, (dtype, values, least) in enumerate(rows):
            self.assert_has(found[str(i)], min=min(values), max=max(values), smallest=least)
            self.assert_has(found[str(i)], zero=values.count(0))
            self.assertEqual("casts" in found[str(i)], dtype == "f64")

    def test_tensors_without_a_range(self):
        result, found = self.scan(
            {
                "empty": tensor("f32", [], [0, 3]),
                "nan": tensor("f32", [NAN], []),
                "zeros": tensor("f16", [0.0, -0.0]),
                "tiny": tensor("f32", [0.0, 1e-9]),
            }
        )
        self.assert_has(found["empty"], elements=0, all_zero=False, min=None, smallest=None)
        self.assert_has(found["nan"], first_nan={"index": []}, min=None, max=None, smallest=None)
        self.assert_has(found["zeros"], all_zero=True, max=0, smallest=None)
        self.assertIn("  all zero: zeros\n", result.out)
        self.assertIn("1 would become 0, which erases tiny\n", result.out)

    def test_places_count_across_blocks(self):
        values = [1.0] * 100_000
        values[70_001], values[99_999], values[40_000] = NAN, -INF, -3.0
        found = self.scan({"w": tensor("f16", values, [100, 1000])})[1]["w"]
        self.assert_has(
            found, first_nan={"index": [70, 1]}, first_inf={"index": [99, 999]}, min=-3, max=1
        )

    def test_only_fail_on_fails(self):
        bad = {"nan": [1, NAN], "inf": [1, -INF], "zero": [0, 0], "none": [0, 1]}
        for present, values in bad.items():
            self.scan({"w": tensor("f32", values)})
            for kind in ("nan", "inf", "zero"):
                hit = kind == present
                result, _ = self.scan({"w": tensor("f32", values)}, "--fail-on", kind, exit=hit)
                self.assertEqual(result.record["failed_on"], [kind] * hit)
                self.assertEqual(f"failed: --fail-on {kind}" in result.out, hit)

    def test_checking_nothing_passes_no_gate(self):
        self.write("none.npz", {})
        self.write("none.safetensors", {})
        self.write("hollow.npy", tensor("f32", [], [0, 3]))
        for path in ("none.npz", "none.safetensors", "hollow.npy"):
            self.assertIn(f"{path}: nothing to check", self.nanhound("scan", path).out)
            self.nanhound("scan", path, "--fail-on", "nan", exit=3)
        self.write("one.npy", tensor("f32", [1]))
        self.nanhound("scan", "one.npy", "none.npz", "--fail-on", "nan")

    def test_checkpoints_in_other_formats_are_named(self):
        endings = ("bin", "ckpt", "h5", "pkl", "pt", "pth")
        others = [self.write(f"model/w.{ending}", b"\x80\x02.") for ending in endings]
        self.assertIn("model/w.bin is in a format", self.nanhound("scan", "model", exit=2).err)
        self.write("model/config.json", b"{}")
        self.write("model/x.npy", tensor("f32", [1]))
        self.write("plain/x.npy", tensor("f32", [1]))
        for args, reserve in [
            (["scan", "model"], "; 6 other files not read"),
            (["diff", "plain", "model"], "in the 1 tensor that could be compared"),
        ]:
            result = self.nanhound(*args)
            self.assertEqual(result.record["not_read"], others)
            self.assertIn(reserve, result.out.splitlines()[0])
            for path in others:
                self.assertIn(f"  not read, being in another format: {path}\n", result.out)
        for step in range(6):
            self.write(f"model/z{step}.pt", b"")
        self.assertIn("model/z3.pt and 2 more files\n", self.nanhound("scan", "model").out)

    def test_the_rest_is_read_after_a_bad_tensor_or_file(self):
        self.write("w.npz", {"odd": tensor("date", [1]), "w": tensor("f32", [NAN])})
        self.write("cut.npy", npy(tensor("f32", [1, 2]))[:-1])
        result = self.nanhound("scan", "cut.npy", "no.npy", "w.npz", "--fail-on", "nan", exit=2)
        cut, absent, archive = result.record["files"]
        self.assertIn("cut.npy", cut["error"])
        self.assertIn("no.npy", absent["error"])
        self.assertEqual([t.get("nan") for t in archive["tensors"]], [None, 1])
        self.assertRegex(result.err, r"(?s)cut\.npy.*no\.npy.*w\.npz: tensor 'odd'")
        self.assertIn("3 more could not be read", result.out.splitlines()[0])

    def test_damage_inside_a_tensor_gives_no_counts(self):
        values = tensor("f32", [1.5] * 50_000 + [2.5])
        path = self.folder / self.write("w.npz", {"harmed": values, "whole": tensor("i8", [1])})
        path.write_bytes(path.read_bytes().replace(values.data[-8:], values.data[:8]))
        result = self.nanhound("scan", "w.npz", exit=2)
        harmed, whole = result.record["files"][0]["tensors"]
        self.assertEqual(("nan" in harmed, whole["max"]), (False, 1))
        self.assertIn("harmed", result.err)

    def test_bad_usage_names_its_cause_and_spares_the_files(self):
        for name in ("a.npy", "b.npy"):
            self.write(name, tensor("f32", [1]))
        self.write("plain", npy(tensor("f32", [1])))
        self.write("bare/notes.txt", b"")
        for args, cause in [
            ([], "scan needs"),
            (["bare"], "there is no .npy"),
            (["a.npy", "--fail-on", "divergence"], "the choices are nan, inf, zero"),
            (["--json", "a.npy", "b.npy"], "would replace a.npy"),
            (["plain", "--json", "./plain"], "would replace ./plain"),
        ]:
            done = self.command("scan", *args, text=True)
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn(cause, done.stderr)
        self.nanhound("scan", "a.npy", "plain")

    def test_json_has_standard_output_to_itself(self):
        done = self.command("scan", self.write("a.npy", tensor("f32", [1])), "--json", "-")
        self.assertEqual(json.loads(done.stdout)["files"][0]["tensors"][0]["name"], "a")

    def test_a_long_table_is_aligned_and_ends_with_the_answer(self):
        names = [f"layer{i}" for i in range(300)]
        result, found = self.scan({name: tensor("f32", [1]) for name in sorted(names)})
        lines = result.out.splitlines()
        rows = [line for line in lines if line.startswith("layer")]
        self.assertEqual(list(found), names)
        self.assertEqual((len(rows), len({len(row) for row in rows})), (300, 1))
        self.assertEqual(lines[-6:], lines[:6])

    def test_memory_does_not_grow_with_the_file(self):
        size = 256 << 20
        with open(self.folder / "big.npy", "wb") as file:
            file.write(npy(Tensor("f64", [size // 8], b"")))
            file.seek(size - 8, 1)
            file.write(struct.pack("<d", NAN))
        result = self.nanhound("scan", "big.npy")
        self.assertEqual(
            result.record["files"][0]["tensors"][0]["first_nan"]["index"], [size // 8 - 1]
        )
        self.assertEqual(result.err, "", "progress is only for a terminal")
        self.nanhound("diff", "big.npy", "big.npy", "--fail-on", "divergence")
        self.assertLess(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss << 10, size // 2)


if __name__ == "__main__":
    unittest.main()
