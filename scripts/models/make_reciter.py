"""Write the reciter: a tiny "thinking" model with constructed weights (GGUF, qwen3).

Standard library only, no input files. Attention and feed-forward weights are
zero, so the next token depends on the previous token alone and the output
layer is a lookup table. At any ordinary temperature the model recites:

    <think>\\nSo thaaa thaab ... .\\n</think>\\n\\nAnswer anaaa anaab ...<|im_end|>

Each word is one token and names its own position, so a test can tell whether a
resumed stream lost, repeated or restarted anything. Any token outside the
script leads to the first thought word.
"""

import argparse
import random
from array import array
from itertools import pairwise
from pathlib import Path

from gguf_file import CONTROL_TOKEN, NORMAL_TOKEN, USER_DEFINED_TOKEN, Tensor, Value, write_gguf

DIM, HEADS = 256, 4

Steps = list[tuple[int, int]]  # each a token and one that follows it


def byte_alphabet() -> list[str]:
    """Byte-level BPE spells each byte as one printable character."""
    table, spare = [], 256
    for b in range(256):
        if 33 <= b <= 126 or (b >= 161 and b != 173):
            table.append(chr(b))
        else:
            table.append(chr(spare))
            spare += 1
    return table


class Vocabulary:
    def __init__(self) -> None:
        self.alphabet = byte_alphabet()
        self.ids: dict[str, int] = {}
        self.kinds: list[int] = []
        self.merges: list[str] = []
        for c in self.alphabet:
            self.add(c)

    def add(self, spelling: str, kind: int = NORMAL_TOKEN) -> int:
        if spelling not in self.ids:
            self.ids[spelling] = len(self.kinds)
            self.kinds.append(kind)
        return self.ids[spelling]

    def spell(self, text: str) -> str:
        return "".join(self.alphabet[b] for b in text.encode())

    def piece(self, text: str) -> int:
        """A token the model can emit but the tokenizer never produces."""
        return self.add(self.spell(text))

    def word(self, text: str) -> int:
        """A token that also comes back when its text is tokenized again."""
        s = self.spell(text)
        for n in range(2, len(s) + 1):
            if s[:n] not in self.ids:
                self.merges.append(s[: n - 1] + " " + s[n - 1])
                self.add(s[:n])
        return self.ids[s]


def label(n: int) -> str:
    return "".join(chr(97 + n // 26**p % 26) for p in (2, 1, 0))


def build_script(v: Vocabulary, args: argparse.Namespace) -> tuple[dict[int, int], int]:
    """Return the previous-token -> next-token table and its fallback."""
    for name in ("<|endoftext|>", "<|im_start|>", "<|im_end|>"):
        v.add(name, CONTROL_TOKEN)
    for name in ("<think>", "</think>", "<tool_call>", "</tool_call>"):
        v.add(name, USER_DEFINED_TOKEN)
    thought = [v.word(" th" + label(i)) for i in range(args.think)]
    if args.settles:
        thought.insert(args.settles, v.word("!\n\n"))
    if args.tool:
        parts = ['\n{"name": "', args.tool, '", "arguments": ', '{"q": ', '"abc"', "}}\n"]
        answer = [v.ids["<tool_call>"], *map(v.piece, parts), v.ids["</tool_call>"]]
    else:
        answer = [v.word("Answer")] + [v.word(" an" + label(i)) for i in range(args.answer)]
    if args.opens_think:
        opening = [v.word("So")]
    else:
        # One token, since a plain newline leads to <think>. Being user-defined, it comes back when
        # its text is tokenized again.
        opening = [v.ids["<think>"], v.add("\nSo", USER_DEFINED_TOKEN)]
    chain = [
        v.word("\n"),
        *opening,
        *thought,
        v.word(".\n"),
        v.ids["</think>"],
        v.word("\n\n"),
        *answer,
        v.ids["<|im_end|>"],
    ]
    table = dict(pairwise(chain))
    if args.settles:
        box = [v.word("\\boxed"), *map(v.word, ("{", "7", "}\n")), v.ids["</think>"]]
        table.update(pairwise(box))
    if args.endless:
        table[thought[-1]] = thought[0]
    return table, thought[0]


def build_weights(size: int, steps: Steps, fallback: int | None) -> tuple[bytes, bytes]:
    """Give each scripted token a random sign code; its successors listen for it."""
    rng = random.Random(1)

    def code() -> list[float]:
        return [rng.choice((-1.0, 1.0)) for _ in range(DIM)]

    other = code()
    codes = {t: code() for t, _ in steps}
    rows = [[0.0] * DIM for _ in range(size)]
    links = [(codes[t], n) for t, n in steps]
    if fallback is None:
        other = [0.0] * DIM
    else:
        links.insert(0, (other, fallback))
    for c, nxt in links:
        rows[nxt] = [a + b * 60.0 / DIM for a, b in zip(rows[nxt], c, strict=True)]
    embed = array("f", (x for t in range(size) for x in codes.get(t, other)))
    return embed.tobytes(), array("f", (x for r in rows for x in r)).tobytes()


def ones(name: str, size: int) -> Tensor:
    return Tensor(name, [size], array("f", [1.0] * size).tobytes())


def zeros(name: str, columns: int, rows: int) -> Tensor:
    return Tensor(name, [columns, rows], bytes(4 * columns * rows))


def write_model(
    path: Path,
    v: Vocabulary,
    steps: Steps,
    template: str,
    ends: tuple[str, str],
    fallback: int | None = None,
    ffn: int = 32,
    context: int = 16384,
) -> None:
    """`ends` begin and end a text. `fallback` follows any token that no step starts from."""
    size, head_dim = len(v.kinds), DIM // HEADS
    embed, output = build_weights(size, steps, fallback)
    tensors = [
        Tensor("token_embd", [DIM, size], embed),
        Tensor("output", [DIM, size], output),
        ones("output_norm", DIM),
        ones("blk.0.attn_norm", DIM),
        ones("blk.0.ffn_norm", DIM),
        ones("blk.0.attn_q_norm", head_dim),
        ones("blk.0.attn_k_norm", head_dim),
        *(zeros("blk.0.attn_" + n, DIM, DIM) for n in ("q", "k", "v", "output")),
        zeros("blk.0.ffn_gate", DIM, ffn),
        zeros("blk.0.ffn_up", DIM, ffn),
        zeros("blk.0.ffn_down", ffn, DIM),
    ]
    meta: dict[str, Value] = {
        "general.architecture": "qwen3",
        "general.name": "tiny-thinker",
        "general.file_type": 0,
        "qwen3.block_count": 1,
        "qwen3.context_length": context,
        "qwen3.embedding_length": DIM,
        "qwen3.feed_forward_length": ffn,
        "qwen3.rope.freq_base": 1e6,
        "qwen3.attention.head_count": HEADS,
        "qwen3.attention.head_count_kv": HEADS,
        "qwen3.attention.key_length": head_dim,
        "qwen3.attention.value_length": head_dim,
        "qwen3.attention.layer_norm_rms_epsilon": 1e-6,
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "qwen2",
        "tokenizer.ggml.tokens": list(v.ids),
        "tokenizer.ggml.token_type": v.kinds,
        "tokenizer.ggml.merges": v.merges,
        "tokenizer.ggml.add_bos_token": False,
        "tokenizer.ggml.bos_token_id": v.ids[ends[0]],
        "tokenizer.ggml.eos_token_id": v.ids[ends[1]],
        "tokenizer.chat_template": template,
    }
    write_gguf(path, meta, tensors)


def main() -> None:
    p = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    p.add_argument("out", type=Path)
    p.add_argument("--think", type=int, default=40, help="words in the thought")
    p.add_argument("--answer", type=int, default=8, help="words in the answer")
    p.add_argument(
        "--endless", action="store_true", help="the thought loops and never closes itself"
    )
    p.add_argument(
        "--settles",
        type=int,
        metavar="WORDS",
        help="end a paragraph after so many words, and answer a trial with {7}",
    )
    p.add_argument("--tool", metavar="NAME", help="call this tool instead of answering")
    p.add_argument(
        "--opens-think", action="store_true", help="the template writes <think>, not the model"
    )
    p.add_argument(
        "--ffn", type=int, default=32, help="feed-forward width; raise it to slow the model down"
    )
    p.add_argument("--context", type=int, default=8192)
    p.add_argument("--template", choices=["reciter", "forgetful"], default="reciter")
    args = p.parse_args()
    if not 1 <= args.think <= 26**3 or not 0 <= args.answer <= 26**3:
        p.error("--think needs 1 to 17576 words, --answer 0 to 17576")

    template = Path(__file__).with_name(f"{args.template}.jinja").read_text().strip()
    v = Vocabulary()
    table, fallback = build_script(v, args)
    template = template.replace("OPENER", r"<think>\n" if args.opens_think else "")
    ends = ("<|endoftext|>", "<|im_end|>")
    write_model(args.out, v, list(table.items()), template, ends, fallback, args.ffn, args.context)


if __name__ == "__main__":
    main()
