"""Public models from the Hugging Face hub, each with a seeded batch."""

from typing import Any

import torch
import transformers

Batch = dict[str, Any]

_MODELS = {
    "distilgpt2": ("distilbert/distilgpt2", "AutoModelForCausalLM"),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "AutoModelForCausalLM"),
    "t5-small": ("google-t5/t5-small", "AutoModelForSeq2SeqLM"),
    "vit": ("google/vit-base-patch16-224", "AutoModelForImageClassification"),
    "resnet-50": ("microsoft/resnet-50", "AutoModelForImageClassification"),
    "whisper-tiny": ("openai/whisper-tiny", "WhisperForConditionalGeneration"),
}
NAMES = list(_MODELS)

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load(name: str, **options: Any) -> Any:
    place, kind = _MODELS[name]
    return getattr(transformers, kind).from_pretrained(place, dtype=torch.float32, **options)


def batch_of(name: str, length: int = 32) -> Batch:
    """Of two texts, one is padded."""
    torch.manual_seed(0)
    if name in ("vit", "resnet-50"):
        shape = (1, 3, 224, 224) if name == "vit" else (2, 3, 64, 64)
        return {"pixel_values": torch.randn(shape), "labels": torch.randint(1000, shape[:1])}
    labels = torch.randint(5, 30000, (2, 8))
    if name == "whisper-tiny":
        return {"input_features": torch.randn(1, 80, 3000) / 2, "labels": labels[:1]}
    tokens = torch.randint(5, 30000, (2, length))
    mask = torch.ones_like(tokens)
    mask[1, :3] = 0
    labels = labels if name == "t5-small" else tokens
    return {"input_ids": tokens, "attention_mask": mask, "labels": labels}
