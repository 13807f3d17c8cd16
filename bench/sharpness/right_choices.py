"""The decisions that make one implementation differ from another."""

from collections.abc import Sequence
from random import Random
from typing import Any, TypeVar

Option = TypeVar("Option")


class Choices:
    """Each is drawn when it is first needed, so those that were made describe what ran."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.made: dict[str, Any] = {}
        self.contract = ""  # what they need beyond the default one

    def pick(self, topic: str, options: Sequence[Option]) -> Option:
        if topic not in self.made:
            self.made[topic] = self.random.choice(options)
        return self.made[topic]

    def flag(self, topic: str) -> bool:
        return self.pick(topic, (False, True))

    def __str__(self) -> str:
        return ", ".join(f"{topic}={option}" for topic, option in self.made.items())
