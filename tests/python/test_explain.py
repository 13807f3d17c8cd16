"""nanhound.explain, on TensorFlow itself."""

import inspect
from unittest import mock

from nanhound import NumericalError, explain
from packages import main, needs
from tracing import TracingTest


@needs("tensorflow")
class Explain(TracingTest):
    @classmethod
    def setUpClass(cls):
        global tf
        import tensorflow as tf

    def error_of(self, fn, *args):
        with self.assertRaises(NumericalError) as caught:
            explain(fn, *args, out=self.out)
        return caught.exception

    def assert_at(self, link, op, line):
        self.assertEqual(link.op, op)
        self.assertEqual(link.place.line.rpartition(":")[2], str(line))

    def test_a_zero_divisor(self):
        def divide(x, divisor):
            a = x / divisor
            return a @ tf.constant([[4.0, 5], [0, 7]])

        x, divisor = tf.constant([[1.0, 2], [3, 1]]), tf.constant([[1.0, 2], [3, 0]])
        error = self.error_of(divide, x, divisor)
        self.assert_names(error, "nan zero-times-inf", "inf divide-by-zero")
        self.assertIn("the result has NaN at [1, 0]", str(error))
        start = inspect.getsourcelines(divide)[1]
        self.assert_at(error.root, "RealDiv", start + 1)
        self.assert_at(error.first, "MatMul", start + 2)

    def test_a_divisor_that_underflows(self):
        error = self.error_of(lambda x: (1 / (x * x)) @ [[1.0], [0]], tf.constant([[1, 1e-30]]))
        self.assert_names(error, "nan zero-times-inf", "zero underflow")
        self.assertEqual(error.root.op, "Mul")

    def test_an_overflow_in_a_tf_function(self):
        grow = tf.function(lambda x: tf.exp(x) @ tf.constant([[1.0, 1], [1, -1]]))
        error = self.error_of(grow, tf.fill([2, 2], 1000.0))
        self.assert_names(error, "nan inf-minus-inf", "inf overflow")
        self.assertEqual(error.root.op, "Exp")
        self.assertFalse(tf.config.functions_run_eagerly())

    def test_the_log_of_a_negative(self):
        x = tf.constant([[-1.0, 2], [3, -4]])
        error = self.error_of(lambda x: tf.math.log(x) @ tf.ones([2, 2]), x)
        self.assert_names(error, "nan domain", "nan domain")
        self.assertIn("log(-1)", error.first.sentence)

    def test_the_chain_takes_the_right_element_through_moves(self):
        def shuffle(x):
            both = tf.concat([tf.math.log(x), tf.sqrt(x - 5)], 0)
            kept = tf.identity(tf.transpose(both))[1:, 1:]
            return float(tf.reduce_sum(tf.matmul(kept, kept, transpose_b=True)))

        error = self.error_of(shuffle, tf.constant([[-1.0, 2, 9]]))
        self.assertEqual(error.first.sentence, "Sqrt has nan: sqrt(-3) has no real value")

    def test_the_chain_takes_the_right_window(self):
        def layers(x):
            image = tf.concat([tf.math.log(x - 2), x, x, tf.sqrt(-x)], 1)
            pooled = tf.nn.avg_pool2d(image, 2, 2, "SAME")
            return tf.nn.conv2d(pooled, tf.ones([2, 2, 1, 1]), 1, "SAME")[:, -1]

        error = self.error_of(layers, tf.ones([1, 2, 4, 1]))
        self.assertEqual(error.first.sentence, "Sqrt has nan: sqrt(-1) has no real value")

    def test_the_unsigned_and_narrow_dtypes(self):
        for name, value in (("uint16", 2**16 - 1), ("uint32", 2**32 - 1), ("uint64", 2**64 - 1)):
            error = self.error_of(lambda x: tf.cast(x, tf.half), tf.constant([1, value], name))
            self.assert_names(error, "inf overflow", "inf overflow")
        for name in ("float8_e4m3fnuz", "float8_e5m2fnuz"):  # TensorFlow only moves these
            x = tf.constant(tf.constant([1, 0x80], tf.uint8).numpy().view(name))
            error = self.error_of(lambda x: tf.reshape(x, [2, 1]), x)
            self.assert_names(error, "nan input", "nan input")
            self.assertIn("the result has NaN at [1, 0]", str(error))

    def test_a_gradient(self):
        def gradient(x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.where(x > 0, tf.math.log(x), 0))
            return {"loss": loss, "gradient": tape.gradient(loss, x)}

        error = self.error_of(gradient, tf.Variable([4.0, 0]))
        self.assert_names(error, "nan zero-times-inf", "inf divide-by-zero")
        self.assertIn("result 0 has NaN at [1]", str(error))

    def test_a_result_lost_to_zero(self):
        error = self.error_of(lambda x: tf.reshape(x * x, [2, 1]), tf.constant([0, 1e-4], "half"))
        self.assert_names(error, "zero underflow", "zero underflow")

    def test_an_eps_that_f16_cannot_hold(self):
        error = self.error_of(lambda x: x / (x * x + 1e-8), tf.zeros(2, "half"))
        self.assert_names(error, "nan zero-over-zero", "zero underflow")
        self.assertIn("1e-08 underflows f16", error.root.sentence)

    def test_the_chain_crosses_a_variable(self):
        def update(weight):
            weight.assign_sub(tf.math.log(weight))
            weight.assign_add([1, 1])
            return weight

        error = self.error_of(update, tf.Variable([1.0, -2]))
        self.assertEqual(error.first.sentence, "Log has nan: log(-2) has no real value")

    def test_a_value_that_check_numerics_refuses(self):
        error = self.error_of(lambda: tf.debugging.check_numerics(tf.sqrt(-1.0) * 2, "checked"))
        self.assert_names(error, "nan domain", "nan domain")

    def test_a_failure_to_explain_loses_no_alarm(self):
        with mock.patch("subprocess.run", side_effect=OSError("no more processes")):
            self.assertIn("the result is NaN", str(self.error_of(tf.sqrt, -1.0)))

    def test_what_does_no_harm_is_returned(self):
        def masked(x):
            scores = tf.where(x > 0, tf.math.log(x), -float("inf"))
            return scores, tf.nn.softmax(scores), x * 0

        results = explain(masked, tf.constant([1.0, -1]), out=self.out)
        self.assertEqual(results[1].numpy().tolist(), [1, 0])
        self.assertEqual(list(self.out.iterdir()), [])

    def test_a_function_that_returns_no_tensor_is_refused(self):
        with self.assertRaisesRegex(TypeError, "gave none"):
            explain(lambda: None)

    def test_the_manual(self):
        self.run_manual("tensorflow")


if __name__ == "__main__":
    main()
