"""Write GGUF, llama.cpp's model format, with the standard library alone."""

import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

F32, BF16 = 0, 30
NORMAL_TOKEN, CONTROL_TOKEN, USER_DEFINED_TOKEN = 1, 3, 4
ALIGNMENT = 32

Value = bool | int | float | str | list[str] | list[int]


class Tensor(NamedTuple):
    name: str
    shape: list[int]  # the fastest-changing dimension first
    data: bytes | memoryview
    kind: int = F32


def encode_text(text: str) -> bytes:
    return struct.pack("<Q", len(text.encode())) + text.encode()


def encode_value(value: Value) -> bytes:
    if isinstance(value, bool):
        return struct.pack("<I?", 7, value)
    if isinstance(value, int):
        return struct.pack("<II", 4, value)
    if isinstance(value, float):
        return struct.pack("<If", 6, value)
    if isinstance(value, str):
        return struct.pack("<I", 8) + encode_text(value)
    if isinstance(value[0], str):
        texts = b"".join(encode_text(str(item)) for item in value)
        return struct.pack("<IIQ", 9, 8, len(value)) + texts
    return struct.pack(f"<IIQ{len(value)}i", 9, 5, len(value), *value)


def padding(size: int) -> bytes:
    return bytes(-size % ALIGNMENT)


def write_gguf(path: Path, meta: Mapping[str, Value], tensors: Sequence[Tensor]) -> None:
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(meta))
    head += b"".join(encode_text(key) + encode_value(value) for key, value in meta.items())
    offset = 0
    for name, shape, data, kind in tensors:
        head += encode_text(name + ".weight")
        head += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, offset)
        offset += len(data) + len(padding(len(data)))

    unfinished = path.with_suffix(".part")
    with unfinished.open("wb") as file:
        for block in (head, *(tensor.data for tensor in tensors)):
            file.write(block)
            file.write(padding(len(block)))
    unfinished.replace(path)
