"""Every expectation in cases/ can fail: made false, it fails its case and says what was found."""

import json
import math
import re
import shutil
import unittest
from pathlib import Path
from typing import NamedTuple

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


class Expectation(NamedTuple):
    path: Path
    lines: list
    first: int
    end: int
    claim: str
    on: str


def with_other_values(expectation, found):
    """A falsehood for an equality, from the failure that named its type. None if it is empty."""
    left, right = sides_of(expectation.claim)
    dtype, dims = re.match(r"found (\w+)(\[.*?\])", found).groups()
    if re.fullmatch(r"[-+\d.e\s,[\]]*|-?inf|nan|True|False|.*\.shape", right):
        right = f"tensor({right})"
    if math.prod(json.loads(dims)) == 0:
        return None
    return f"expect {left} == cast(cast({right}, f64) == 0, {dtype})"


class Expectations(CommandTest):
    def refute(self, trials):
        """For each expectation and the statement to put in its place, what one run of them all
        found there, or None if it skipped the statement."""
        paths = []
        for number, (it, statement) in enumerate(trials):
            paths.append(it.path.with_stem(f"{it.path.stem}-{number}"))
            lines = [*it.lines[: it.first], statement + it.on, *it.lines[it.end :]]
            paths[-1].write_text("\n".join(lines) + "\n")
        output, said = self.finish(self.start("run", *paths, "-b", "ref", "--json", "-"), 1)
        cases = {case["path"]: case for case in json.loads(output)["cases"]}
        messages = []
        for path, (it, statement) in zip(paths, trials, strict=True):
            case = cases[str(path)]
            (result,) = [line for line in case["expectations"] if line["line"] == it.first + 1]
            messages.append(None if result["status"] == "skipped" else result["message"])
            if result["status"] != "skipped":
                self.assertEqual((result["status"], case["passed"]), ("failed", False), statement)
                self.assertRegex(result["message"], "^found ")
                self.assertIn(result["message"], said)
        return messages

    def test_each_one_fails_when_it_is_made_false(self):
        equalities, others = [], []
        for path in sorted(shutil.copytree(CASES, self.folder / "cases").rglob("*.case")):
            lines = path.read_text().splitlines()
            found = [Expectation(path, lines, *place) for place in expectations(lines)]
            self.assertTrue(found, f"{path.name} expects nothing")
            for it in found:
                (equalities if sides_of(it.claim) else others).append(it)
        self.refute([(it, statement) for it in others for statement in falsehoods(it.claim)])

        # An equality is refuted first by its type, and then by each of its values.
        types = self.refute(
            [(it, f"expect {sides_of(it.claim)[0]} == {NO_SUCH_TYPE}") for it in equalities]
        )
        trials = [
            (it, found and with_other_values(it, found))
            for it, found in zip(equalities, types, strict=True)
        ]
        for found in self.refute([trial for trial in trials if trial[1]]):
            self.assertNotRegex(found, r"^found \w+\[")

    def test_no_event_fails_on_each_kind(self):
        for kind in EVENT_MAKERS:
            with self.subTest(kind):
                (statement,) = falsehoods(f"no {kind}")
                self.assertIn(f"found {kind} at", self.said(1, "run", "-b", "ref", "-e", statement))


if __name__ == "__main__":
    unittest.main()
