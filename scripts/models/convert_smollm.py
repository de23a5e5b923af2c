"""Convert a SmolLM3 folder from Hugging Face to GGUF: convert_smollm.py FOLDER OUT.gguf

llama.cpp's own converter needs PyTorch. These weights need only new names and one reordering.
"""

import json
import mmap
import re
import struct
import sys
from pathlib import Path
from typing import Any

from gguf_file import (
    BF16,
    CONTROL_TOKEN,
    NORMAL_TOKEN,
    USER_DEFINED_TOKEN,
    Tensor,
    Value,
    write_gguf,
)

NAMES = {
    "embed_tokens": "token_embd",
    "norm": "output_norm",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


def widen(bf16: memoryview) -> bytes:
    """A BF16 number is the upper half of an F32."""
    return b"".join(b"\0\0" + bf16[i : i + 2] for i in range(0, len(bf16), 2))


def interleave_halves(data: memoryview, rows: int, head_rows: int) -> bytes:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    size, half = len(data) // rows, head_rows // 2
    order = (
        head + i + side * half
        for head in range(0, rows, head_rows)
        for i in range(half)
        for side in (0, 1)
    )
    return b"".join(data[row * size : (row + 1) * size] for row in order)


def read_tensors(path: Path, head_rows: int) -> list[Tensor]:
    """The file is mapped, not read, so that 6 GB of weights need not fit in memory."""
    with path.open("rb") as file:
        shard = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    (header_size,) = struct.unpack_from("<Q", shard)
    header, weights = json.loads(bytes(shard[8 : 8 + header_size])), shard[8 + header_size :]
    header.pop("__metadata__", None)
    tensors = []
    for key, entry in header.items():
        match = re.fullmatch(r"model\.(?:layers\.(\d+)\.)?(.+)\.weight", key)
        if not match or match[2] not in NAMES or entry["dtype"] != "BF16":
            sys.exit(f"{path}: {key} is not a BF16 weight of SmolLM3")
        name = (f"blk.{match[1]}." if match[1] else "") + NAMES[match[2]]
        data, shape = weights[slice(*entry["data_offsets"])], entry["shape"]
        if len(shape) == 1:
            tensors.append(Tensor(name, shape, widen(data)))
        elif name.endswith(("attn_q", "attn_k")):
            reordered = interleave_halves(data, shape[0], head_rows)
            tensors.append(Tensor(name, shape[::-1], reordered, BF16))
        else:
            tensors.append(Tensor(name, shape[::-1], data, BF16))
    return tensors


def describe(config: Any, tokenizer: Any, template: str) -> dict[str, Value]:
    vocabulary = tokenizer["model"]["vocab"]
    added = sorted(tokenizer["added_tokens"], key=lambda token: token["id"])
    tokens = sorted(vocabulary, key=vocabulary.get) + [token["content"] for token in added]
    # The tags of a thought are not special: they must show in the output.
    kinds = [NORMAL_TOKEN] * len(vocabulary)
    kinds += [CONTROL_TOKEN if token["special"] else USER_DEFINED_TOKEN for token in added]
    merges = tokenizer["model"]["merges"]
    return {
        "general.architecture": "smollm3",
        "smollm3.block_count": config["num_hidden_layers"],
        "smollm3.context_length": config["max_position_embeddings"],
        "smollm3.embedding_length": config["hidden_size"],
        "smollm3.feed_forward_length": config["intermediate_size"],
        "smollm3.attention.head_count": config["num_attention_heads"],
        "smollm3.attention.head_count_kv": config["num_key_value_heads"],
        "smollm3.attention.layer_norm_rms_epsilon": config["rms_norm_eps"],
        "smollm3.rope.freq_base": float(config["rope_theta"]),
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "smaug-bpe",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": kinds,
        "tokenizer.ggml.merges": [m if isinstance(m, str) else " ".join(m) for m in merges],
        "tokenizer.ggml.add_bos_token": False,
        "tokenizer.ggml.bos_token_id": config["bos_token_id"],
        "tokenizer.ggml.eos_token_id": config["eos_token_id"],
        "tokenizer.chat_template": template,
    }


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    folder, out = Path(sys.argv[1]), Path(sys.argv[2])
    config, tokenizer = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer")
    )
    template = (folder / "chat_template.jinja").read_text(encoding="utf-8")
    head_rows = config["hidden_size"] // config["num_attention_heads"]
    shards = sorted(folder.glob("*.safetensors"))
    tensors = [tensor for shard in shards for tensor in read_tensors(shard, head_rows)]
    write_gguf(out, describe(config, tokenizer, template), tensors)


if __name__ == "__main__":
    main()
