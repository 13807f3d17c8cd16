"""Every expectation in cases/ can fail: made false, it fails its case and says what was found."""

import json
import math
import re
import shutil
import unittest

from command import CASES, CommandTest

EVENT_MAKERS = {
    "nan": "zeros([1]) / 0",
    "inf": "ones([1]) / 0",
    "zero": "full([1], 1e-30) * 1e-30",
    "wrap": "tensor([127], i8) + 1",
    "undefined": "empty([1]) * 2",
    "imprecise": "ones([1]) + 1e-7 - 1",
    "broadcast": "ones([3, 1]) - ones([3])",
}
NO_SUCH_TYPE = "zeros([0, 7, 7], i16)"
STATEMENT = re.compile(r'^expect\s+(.*?)(\s+on\s+"[^"]*")?\s*$', re.DOTALL)


def expectations(lines):
    """The range of lines, the claim and the `on` clause of each; brackets may span lines."""
    for first, line in enumerate(lines):
        if not line.startswith("expect "):
            continue
        text, end = "", first
        while not text or len(re.findall(r"[([]", text)) > len(re.findall(r"[])]", text)):
            text += lines[end].split("#")[0] + " "
            end += 1
        claim, on = STATEMENT.match(text).groups("")
        yield first, end, claim, on


def sides_of(claim):
    """The two sides of the `==` that no bracket holds, or None."""
    depth = 0
    for at, character in enumerate(claim):
        depth += (character in "([") - (character in ")]")
        if depth == 0 and claim.startswith("==", at):
            return claim[:at].strip(), claim[at + 2 :].strip()
    return None


def with_other_cause(claim):
    cause = "domain" if claim.endswith("overlap") else "overlap"
    return f"expect {claim.split(' because ')[0]} because {cause}"


def falsehoods(claim):
    """Statements that cannot hold where `claim`, which is no equality, does."""
    if match := re.fullmatch(r"no (\w+)|clean", claim):
        yield f"spoilt = {EVENT_MAKERS[match[1] or 'nan']}; expect {claim}"
    elif match := re.fullmatch(r"error (\w+)", claim):
        yield f"expect error {'dtype' if match[1] == 'shape' else 'shape'}"
    elif re.match(r"first \w+ at ", claim):
        yield with_other_cause(claim)
        if "]" in claim:
            yield "expect " + re.sub(r"-?\d+(?=\])", lambda last: str(int(last[0]) + 1), claim)
    elif " traces to " in claim:
        yield with_other_cause(claim)
    else:
        left, dtype, dims = re.fullmatch(r"(.*) is ([\w.]+)\[(.*)\]", claim).groups()
        yield f"expect {left} is {dtype}[1, {dims}]"
        yield f"expect {left} is {'u8' if dtype in ('i16', 'int16') else 'i16'}[{dims}]"


class Expectations(CommandTest):
    def refute(self, path, lines, first, end, statement):
        """What the command found with those lines replaced, or None if it skipped the statement."""
        path.write_text("\n".join([*lines[:first], statement, *lines[end:]]) + "\n")
        process = self.start("run", path, "-b", "ref", "--json", "-")
        output, said = process.communicate()
        results = json.loads(output)["cases"][0]["expectations"]
        result = next((it for it in results if it["line"] == first + 1), {"status": said})
        if result["status"] == "skipped":
            return None
        self.assertEqual((result["status"], process.returncode), ("failed", 1), statement)
        self.assertRegex(result["message"], "^found ")
        self.assertIn(result["message"], said)
        return result["message"]

    def refute_equality(self, refute, left, right):
        """First by its type, which the failure names, and then by each of its values."""
        found = refute(f"expect {left} == {NO_SUCH_TYPE}")
        if found is None:
            return
        dtype, dims = re.match(r"found (\w+)(\[.*?\])", found).groups()
        if re.fullmatch(r"[-+\d.e\s,[\]]*|-?inf|nan|True|False|.*\.shape", right):
            right = f"tensor({right})"
        if math.prod(json.loads(dims)) > 0:
            found = refute(f"expect {left} == cast(cast({right}, f64) == 0, {dtype})")
            self.assertNotIn(f"found {dtype}[", found)

    def check_expectation(self, path, lines, first, end, claim, on):
        def refute(statement):
            return self.refute(path, lines, first, end, statement + on)

        if sides := sides_of(claim):
            self.refute_equality(refute, *sides)
        else:
            for statement in falsehoods(claim):
                refute(statement)

    def test_each_one_fails_when_it_is_made_false(self):
        paths = sorted(shutil.copytree(CASES, self.folder / "cases").rglob("*.case"))
        self.assertTrue(paths)
        for path in paths:
            lines = path.read_text().splitlines()
            found = list(expectations(lines))
            self.assertTrue(found, f"{path.name} expects nothing")
            for expectation in found:
                with self.subTest(case=path.name, line=expectation[0] + 1):
                    self.check_expectation(path, lines, *expectation)

    def test_no_event_fails_on_each_kind(self):
        for kind in EVENT_MAKERS:
            with self.subTest(kind):
                (statement,) = falsehoods(f"no {kind}")
                self.assertIn(f"found {kind} at", self.said(1, "run", "-b", "ref", "-e", statement))


if __name__ == "__main__":
    unittest.main()
