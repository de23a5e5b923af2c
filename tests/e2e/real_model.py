"""SmolLM3 3B, a model that really thinks, on each engine. scripts/test --real-model gets it."""

import contextlib
import re
from pathlib import Path

from engines import Engine, LlamaCpp, Ollama, Vllm, program
from processes import ROOT, fetch


def metric(engine, name):
    return int(float(re.search(rf"^{name}\S* (\S+)", fetch(engine.port, "/metrics").text, re.M)[1]))


class RealLlamaCpp(LlamaCpp):
    def __init__(self, folder):
        Engine.__init__(self, folder)
        flags = ("--parallel", "2", "-c", "8192", "--metrics")
        self.serve(program("TAZUNA_BUILT_LLAMA_SERVER"), program("TAZUNA_REAL_MODEL"), flags)

    def tokens_read(self):
        """By its own count, since it started."""
        return metric(self, "llamacpp:prompt_tokens_total")

    def count(self, text):
        return len(self.call("/tokenize", {"content": text})["tokens"])


class RealOllama(Ollama):
    def __init__(self, folder):
        Engine.__init__(self, folder)
        template = (ROOT / "tests/engines/smollm3.gotmpl").read_text().rstrip("\n")
        model = {"template": template, "parameters": {"num_thread": 1, "repeat_penalty": 1}}
        self.serve(Path(program("TAZUNA_REAL_MODEL")), model)

    def generating(self):
        return contextlib.nullcontext()


class RealVllm(Vllm):
    """`weights` is the llama.cpp that does its forward pass."""

    def __init__(self, folder, weights):
        Engine.__init__(self, folder)
        server = [program("TAZUNA_CURRENT_VLLM"), ROOT / "tests/engines/real_vllm.py"]
        flags = "--max-model-len 4096 --reasoning-parser qwen3 --enable-prompt-tokens-details"
        model = [program("TAZUNA_REAL_TOKENIZER"), weights.port]
        self.start([*server, *model, *flags.split(), "--port", self.port])

    def tokens_read(self):
        asked, cached = (
            metric(self, f"vllm:prefix_cache_{it}_total") for it in ("queries", "hits")
        )
        return asked - cached
