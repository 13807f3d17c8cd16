"""A gate passes a folder only if it has read everything there that may hold weights."""

import json
import unittest

from dumps import NAN, FolderTest, tensor

GATE = ("--fail-on", "nan")
COMMANDS = [("scan", "model"), ("diff", "model", "model")]
PICKLE = b"PK\x03\x04\x00\x00"


class Checkpoints(FolderTest):
    def setUp(self):
        super().setUp()
        self.write("model/model-1.safetensors", {"w": tensor("f32", [1])})
        self.write("model/config.json", b"{}")

    def test_what_a_trainer_saves_beside_the_weights_fails_no_gate(self):
        for name in (
            "training_args.bin",
            "rng_state_3.pth",
            "scheduler.pt",
            "tokenizer.model",
            "loss.png",
        ):
            self.write(f"model/{name}", PICKLE)
        self.write("model/notes.txt", "Stra\xdfe\r\n".encode("cp1252"))
        self.write("model/model_index.json", b'{"unet": []}')
        for command in COMMANDS:
            self.assertEqual(self.nanhound(*command, *GATE).record["unchecked"], [])

    def test_a_file_that_may_hold_weights_is_read_or_ignored(self):
        lfs = b"version https://git-lfs.github.com/spec/v1\n"
        for name, content in [
            ("pytorch_model.bin", PICKLE),
            ("best.pth.tar", PICKLE),
            ("scheduler_model.pt", PICKLE),
            ("rng_state_model.pth", PICKLE),
            ("step-2/__0_0.distcp", PICKLE),
            ("variables.data-00000-of-00001", b"\x00\x00\xc0\x7f"),
            ("weights.raw", b"\xff" * 64),
            ("weights.dat", tensor("f32", [0.1] * 16).data),
            ("weights", lfs),
            ("cut.index.json", b'{"weight_map": {'),
        ]:
            path = self.write(f"model/{name}", content)
            for command in COMMANDS:
                with self.subTest(name, command=command):
                    self.nanhound(*command)
                    self.assertIn(f"not judged: {path}", self.nanhound(*command, *GATE, exit=3).out)
                    self.nanhound(*command, *GATE, "--ignore", "*.txt", exit=3)
                    self.nanhound(*command, *GATE, "--ignore", name.split("/")[0])
                    self.nanhound(*command, *GATE, "--ignore", "*" + name[-3:])
            (self.folder / path).unlink()

    def test_a_shard_that_the_index_lists_must_be_there(self):
        shards = {
            "w": "model-1.safetensors",
            "u": "model-2.safetensors",
            "v": "model-2.safetensors",
        }
        index = json.dumps({"weight_map": shards}).encode("utf-8-sig")
        self.write("model/model.safetensors.index.json", index)
        record = self.nanhound("scan", "model", *GATE, exit=3).record
        self.assertEqual(record["missing"], ["model/model-2.safetensors"])
        self.nanhound("diff", "model", "model", *GATE, exit=3)
        self.nanhound("scan", "model", *GATE, "--ignore", "model-2.*")
        self.write("model/model-2.safetensors", {"v": tensor("f32", [2])})
        self.nanhound("scan", "model", *GATE)

    def test_without_an_index_the_names_tell_which_shards_are_missing(self):
        for present, count, missing in [
            ([1], 2, [2]),
            ([2, 3], 4, [1, 4]),
            ([1, 2], 2, []),
            ([0, 1], 2, []),
            ([0, 1, 2], 2, []),
            ([0, 2], 3, [1]),
        ]:
            folder = "-".join(map(str, [*present, count]))
            names = [f"{folder}/m-{it:05}-of-{count:05}.safetensors" for it in range(5)]
            for number in present:
                self.write(names[number], {f"w{number}": tensor("f32", [1])})
            record = self.nanhound("scan", folder, *GATE, exit=3 if missing else 0).record
            self.assertEqual(record["missing"], [names[it] for it in missing])
            self.nanhound("scan", names[present[0]], *GATE)

    def test_ignore_takes_what_a_shell_completes(self):
        self.write("model/old/w.bin", PICKLE)
        for pattern in "old/", "./model/old":
            self.nanhound("scan", "model", *GATE, "--ignore", pattern)
        files = "model/config.json", "model/model-1.safetensors"
        self.nanhound("scan", *files, *GATE, "--ignore", "*.json")

    def test_a_nan_that_was_found_outweighs_a_file_that_was_not_read(self):
        self.write("model/pytorch_model.bin", PICKLE)
        self.write("model/bad.npy", tensor("f32", [NAN]))
        self.nanhound("scan", "model", *GATE, exit=1)


if __name__ == "__main__":
    unittest.main()
