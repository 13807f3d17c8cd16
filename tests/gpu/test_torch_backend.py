"""The backend torch:cuda: the modes that it selects, and campaigns."""

from device import ROOT, DeviceTest, main, require

require()

KNOWN = [f"--known={ROOT}/cases/{name}.known" for name in ("frameworks", "torch-cuda")]


class Contract(DeviceTest):
    def run_on(self, backend, text, **variables):
        """The backend's description, and its run."""
        record = self.record(0, "run", "-b", backend, "-e", text, **variables)
        return record["backends"][1], record["cases"][0]["runs"][1]

    def test_a_long_narrow_product_is_judged(self):
        text = "y = randn([16, 4096], bf16, seed=1) @ randn([4096, 16], bf16, seed=2)"
        backend, run = self.run_on("torch:cuda", text)
        self.assertNotIn("split", backend["contract"])
        self.assertEqual((run["judged"], run["findings"]), (1, []))

    def test_cumsum_may_be_narrow(self):
        self.run_on("torch:cuda", "y = cumsum(randn([4, 100], bf16, seed=1), 1)")

    def test_tf32_is_selected_by_the_option_or_the_environment(self):
        for options, variables, is_used in (
            ("", {}, False),
            (",inputs=tf32", {}, True),
            ("", {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}, True),
            ("", {"NVIDIA_TF32_OVERRIDE": "1"}, True),
            ("", {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1", "NVIDIA_TF32_OVERRIDE": "0"}, False),
        ):
            with self.subTest(options, **variables):
                # TF32 drops the last bit of each factor, and then the terms cancel.
                text = "a = ones([256, 256]); a[:, ::2] = -0x1.001p0; y = a @ ones([256, 256])"
                backend, run = self.run_on(f"torch:cuda{options}", text, **variables)
                self.assertEqual("tf32" in backend["contract"].lower(), is_used)
                self.assertEqual(
                    [it["verdict"] for it in run["findings"]], ["divergence"] * is_used
                )
                self.assertLessEqual(variables.items(), backend["environment"].items())


class CampaignTest(DeviceTest):
    def campaign(self, folder, backend, *options):
        options = ("--out", folder, "--fail-on", "suspect", *KNOWN, *options)
        self.assertGreater(self.record(0, "fuzz", "-b", backend, *options)["judged"], 100)


class Campaign(CampaignTest):
    def test_it_finds_only_known_faults(self):
        self.campaign("torch-campaign", "torch:cuda", "--time", "1m", "--jobs", 2)


class Modes(CampaignTest):
    def test_they_find_only_known_faults(self):
        scope = ("--ops", "matmul,gemm,attention,solve_triangular", "--time", "15s")
        for mode in ("inputs=tf32", "reduced"):
            with self.subTest(mode):
                self.campaign(f"torch-{mode}", f"torch:cuda,{mode}", *scope)


if __name__ == "__main__":
    main()
