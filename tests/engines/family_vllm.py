"""Run today's vLLM with a family's template and parsers. Only the forward pass is scripted.

Each line of the standard input is FAMILY PORT, and replaces the server with one for that family.
They are forks of this process, since importing vLLM takes most of a start.
"""

import multiprocessing
import os
import shutil
import sys
import tempfile
from pathlib import Path

import vllm_current
from families import ANSWER, ARGUMENTS, FAMILIES, LOST, THOUGHT
from scripted_vllm import ForwardPass, byte_level, serve, tokenizer_with, write_model

CONTEXT = 16384
START, END = "<s>", "</s>"
HARMONY_SPECIAL_IDS = range(199_998, 200_019)


def family_tokenizer(family):
    tokenizer = tokenizer_with([*THOUGHT, *ANSWER, LOST, "Here", " are", " reasoning", " steps"])
    markers = [it for it in family.markers() if it not in (START, END)]
    tokenizer.add_special_tokens([START, END, *(markers if family.has_special_markers else [])])
    tokenizer.add_tokens(markers)
    return tokenizer


def harmony_tokenizer():
    """vLLM renders and parses gpt-oss with the harmony library, so the ids must be that one's."""
    from openai_harmony import HarmonyEncodingName, load_harmony_encoding
    from tokenizers import models
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    harmony, alphabet = (
        load_harmony_encoding(HarmonyEncodingName.HARMONY_GPT_OSS),
        bytes_to_unicode(),
    )
    special = HARMONY_SPECIAL_IDS
    vocab = {
        "".join(alphabet[byte] for byte in harmony._inner.decode_bytes([i])): i
        for i in range(special[0])
    }
    merges = [
        (token[:n], token[n:])
        for token in vocab
        for n in range(1, len(token))
        if token[:n] in vocab and token[n:] in vocab
    ]
    tokenizer = byte_level(models.BPE(vocab, merges, ignore_merges=True))
    tokenizer.add_special_tokens([harmony.decode([i]) for i in special])
    return tokenizer


def use_mistral_tokenizer(folder):
    """The one that comes with mistral_common, which knows no thought."""
    import mistral_common
    from vllm.tokenizers.mistral import MistralTokenizer

    shutil.copy(
        Path(mistral_common.__file__).parent / "data/tekken_240911.json", folder / "tekken.json"
    )
    (folder / "tokenizer.json").unlink()
    return MistralTokenizer.from_pretrained(str(folder))


def register_tool_parser(family):
    """For a family that vLLM has no parser for. Its makers give out a plug-in, as this one is."""
    from vllm.entrypoints.generate.base import protocol as p
    from vllm.tool_parsers import ToolParser, ToolParserManager

    class Parser(ToolParser):
        def adjust_request(self, request):
            request.skip_special_tokens = False
            return request

        def extract_tool_calls(self, model_output, request):
            before, call, _ = model_output.partition(family.call)
            function = p.FunctionCall(name="lookup", arguments=ARGUMENTS)
            calls = [p.ToolCall(function=function)] if call else []
            return p.ExtractedToolCallInformation(
                tools_called=bool(call), tool_calls=calls, content=before
            )

        def extract_tool_calls_streaming(self, previous_text, current_text, *_, **__):
            def sure(text):
                places = range(len(text) + 1)
                return text[: next(i for i in places if family.call.startswith(text[i:]))]

            if family.call in previous_text:
                return None
            if family.call not in current_text:
                return p.DeltaMessage(content=sure(current_text)[len(sure(previous_text)) :])
            function = p.DeltaFunctionCall(name="lookup", arguments=ARGUMENTS)
            return p.DeltaMessage(tool_calls=[p.DeltaToolCall(index=0, function=function)])

    ToolParserManager.register_module("plug-in", module=Parser)


class Sequence:
    seconds_per_step = 0.002

    def __init__(self, request, family, tokenizer, end):
        self.tokens = list(request.prompt_token_ids)
        text = family.recite(tokenizer.decode(self.tokens, skip_special_tokens=False))
        self.rest = [*tokenizer.encode(text).ids, tokenizer.token_to_id(end)]

    def step(self):
        self.tokens.append(self.rest.pop(0))
        return self.tokens[-1:]


def serve_family(family, port):
    is_harmony = family.name == "gpt-oss"
    tokenizer = harmony_tokenizer() if is_harmony else family_tokenizer(family)
    start, end = ("<|startoftext|>", "<|return|>") if is_harmony else (START, END)
    reasoning_parser, tool_parser = family.parsers
    if not tool_parser:
        register_tool_parser(family)
    flags = ["--port", port, "--tool-call-parser", tool_parser or "plug-in"]
    flags += ["--reasoning-parser", reasoning_parser] if reasoning_parser else []
    if family.name == "K2-Horizon":  # In the format that vLLM guesses, it drops the user's text.
        flags += ["--chat-template-content-format", "string"]
    with tempfile.TemporaryDirectory(prefix="family-vllm-") as folder:
        model_type = "gpt_oss" if is_harmony else "qwen3"
        tokens = {"bos_token": start, "eos_token": end}
        if family.name == "Hunyuan-Hy3":
            tokens["token_suffix"] = ":opensource"
        write_model(
            Path(folder), tokenizer, family.source(), CONTEXT, tokens, model_type=model_type
        )
        forward_pass = ForwardPass(lambda new: Sequence(new, family, tokenizer, end))
        serve(folder, forward_pass, 4 * CONTEXT, flags)


class MistralSequence(Sequence):
    def __init__(self, request, tokenizer):
        self.tokens = list(request.prompt_token_ids)
        answer = tokenizer.encode("".join(ANSWER), add_special_tokens=False)
        self.rest = [*answer, tokenizer.eos_token_id]


def serve_mistral(port):
    flags = ["--port", port, "--tokenizer-mode", "mistral", "--tool-call-parser", "mistral"]
    with tempfile.TemporaryDirectory(prefix="family-vllm-") as folder:
        sizes = {"vocab_size": 131072, "eos_token_id": 2}
        write_model(Path(folder), tokenizer_with([]), None, CONTEXT, **sizes)
        tokenizer = use_mistral_tokenizer(Path(folder))
        serve(folder, ForwardPass(lambda new: MistralSequence(new, tokenizer)), 4 * CONTEXT, flags)


def serve_by_name(name, port):
    try:
        serve_mistral(port) if name == "mistral-tokenizer" else serve_family(FAMILIES[name], port)
    finally:
        print(f"The server on {port} has ended", flush=True)


def main():
    os.environ["VLLM_ENFORCE_STRICT_TOOL_CALLING"] = "0"  # No grammar can steer a script.
    vllm_current.install_platform()
    vllm_current.import_server()
    server = None
    for line in iter(sys.stdin.readline, ""):
        if server:
            server.terminate()
        fork = multiprocessing.get_context("fork")
        server = fork.Process(target=serve_by_name, args=line.split())
        server.start()
    if server:
        server.terminate()


if __name__ == "__main__":
    main()
