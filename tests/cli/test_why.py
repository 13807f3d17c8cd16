"""`nanhound run --why`: any element's way back to an event, an input or a write."""

import unittest

from command import CommandTest

CASE = """x = tensor([-1, 2, 0, 3.0])
h = relu(x)
keep = tensor([True, False, True, True])
w = where(keep, x, 0)
c = x - abs(x)
t = x * tensor([1, 0, 1, 1.0])
z = ones([2, 3])
z[1] = x[:3]
z[0, 2] = 0
z[1, 1] *= 4
v = z.T
g = tensor([0.5, 0, 1e-4], f16)
step = g / (sqrt(g * g) + 1e-8)
total = sum(step)
p = softmax(x + tensor([0, -inf, 0, 0]), dim=0)
k = 3
"""


class Why(CommandTest):
    def answers(self, text, *questions, backend="ref"):
        asked = [word for question in questions for word in ("--why", question)]
        return self.record(0, "run", "-e", text, "-b", backend, *asked)["cases"][0]["runs"][-1][
            "why"
        ]

    def test_each_element_is_followed_to_its_origin(self):
        rows = [
            ("x[2]", "0", [1], "typed in"),
            ("h[0]", "0", [2, 1], "cuts off a negative"),
            ("w[1]", "0", [4, 3], "its condition keep[1] is False"),
            ("c[-1]", "0", [5, 5, 1], "cancels exactly"),
            ("t[1]", "0", [6, 6], "a zero factor"),
            ("v[2, 0]", "0", [9], "this write sets it to 0"),
            ("z.T[1][-1]", "8", [10, 8, 1], "z[1, 1] * 4 = 2 * 4"),
            ("h[3]", "3", [2, 1], "relu(3)"),
            ("total", "nan", [14, 13, 12, 13], "step[1] = nan"),
            ("step[2]", "inf", [13, 13, 13, 13], "0.0001 / 0"),
            ("p[1]", "0", [15, 15, 15], "softmax"),
        ]
        answers = self.answers(CASE, *(row[0] for row in rows))
        for (question, value, lines, words), answer in zip(rows, answers, strict=True):
            with self.subTest(question):
                self.assertEqual((answer["question"], answer["value"]), (question, value))
                self.assertEqual([link["line"] for link in answer["chain"]], lines)
                self.assertIn(words, answer["chain"][0]["sentence"])

    def test_a_whole_tensor_is_explained_by_its_worst_element(self):
        answers = self.answers(CASE, "step", "z", "g[:1]")
        self.assertEqual([answer["index"] for answer in answers], [[1], [0, 2], [0]])

    def test_a_backend_has_its_own_answer(self):
        text = "x = tensor([3e38, 3e38, -3e38]); y = sum(x)"
        link = self.answers(text, "y", backend="cpu")[0]["chain"][0]
        self.assertEqual((link["kind"], link["cause"]), ("inf", "overflow"))
        said = self.said(0, "run", "-e", text, "-b", "cpu", "--why", "y", "--why", "x[0]")
        self.assertIn("why y is 3e+38:\n", said)
        self.assertIn("why y is inf on cpu:\n", said)
        self.assertIn("why x[0] is 3e+38 on cpu: the same\n", said)
        self.assertIn("clean on the reference", said)

    def test_a_long_chain_keeps_its_ends_and_its_events(self):
        text = "x = tensor(-1.0)\n" + "x = x * 1\n" * 200 + "x = log(x)\n" + "x = x + 1\n" * 200
        chain = self.answers(text, "x")[0]["chain"]
        self.assertEqual(sum(1 + link.get("left_out", 0) for link in chain), 402)
        self.assertLess(len(chain), 100)
        self.assertEqual([link["line"] for link in chain if "cause" in link], [202])
        self.assertEqual(chain[-1]["line"], 1)

    def test_a_bad_question_is_refused(self):
        for question, words in [
            ("totl", "did you mean 'total'?"),
            ("h[4]", "index 4 is out of range"),
            ("h[0, 0]", "too many indices"),
            ("h[", "expected a value"),
            ("h[:0]", "has no elements"),
            ("k", "a number, not a tensor"),
            ("h + 1", "give that a name"),
            ("", "takes a name or an element"),
        ]:
            with self.subTest(question):
                self.assertIn(
                    words, self.said(2, "run", "-e", CASE, "-b", "ref", "--why", question)
                )

    def test_events_past_a_thousand_of_a_cause_are_counted(self):
        text = "x = tensor([-1, -2.0])\n" + "".join(f"y{i} = log(x)\n" for i in range(1200))
        events = self.record(0, "run", "-e", text, "-b", "ref")["cases"][0]["runs"][0]["events"]
        self.assertEqual((len(events), events[-1]["unlisted"]), (1000, 200))
        self.assertEqual(sum(event["count"] for event in events), 2400)


if __name__ == "__main__":
    unittest.main()
