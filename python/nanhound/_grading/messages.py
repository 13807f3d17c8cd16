"""Values and tensors over a socket, each after its length."""

from __future__ import annotations

import io
import socket
import time
from typing import Any

import torch

_LENGTH_BYTES = 8
_CHUNK_BYTES = 1 << 20


def _limit(channel: socket.socket, deadline: float | None) -> None:
    channel.settimeout(None if deadline is None else max(deadline - time.monotonic(), 1e-6))


def encode(value: Any) -> memoryview:
    stream = io.BytesIO()
    torch.save(value, stream)
    return stream.getbuffer()


def send(channel: socket.socket, message: memoryview, deadline: float | None = None) -> None:
    _limit(channel, deadline)
    channel.sendall(len(message).to_bytes(_LENGTH_BYTES, "little"))
    channel.sendall(message)


def _read(channel: socket.socket, size: int, deadline: float | None) -> io.BytesIO:
    stream = io.BytesIO()
    while stream.tell() < size:
        _limit(channel, deadline)
        if not stream.write(channel.recv(min(size - stream.tell(), _CHUNK_BYTES))):
            raise ConnectionResetError("the other process has ended")
    stream.seek(0)
    return stream


def receive(channel: socket.socket, is_trusted: bool, deadline: float | None = None) -> Any:
    """A message that is not trusted holds only tensors and plain values, and so runs no code here.
    Raises socket.timeout at the deadline, and ConnectionError if the other side has ended."""
    size = int.from_bytes(_read(channel, _LENGTH_BYTES, deadline).read(), "little")
    return torch.load(_read(channel, size, deadline), weights_only=not is_trusted)
