"""Run real vLLM on a real model without a GPU.

    python real_vllm.py MODEL_FOLDER LLAMA_PORT --port PORT [any `vllm serve` flag]

The HTTP app, template, tokenizer, parsers, scheduler and prefix cache are vLLM's own, as in
scripted_vllm.py. The forward pass is the model's own: each next token comes from a llama-server on
LLAMA_PORT that has its weights. MODEL_FOLDER needs only the configuration and the tokenizer.
"""

import json
import sys
import urllib.request

from scripted_vllm import ForwardPass, serve

KV_TOKENS = 65536


class Sequence:
    """One running request. llama.cpp keeps its tokens cached from step to step."""

    seconds_per_step = 0

    def __init__(self, request, llama_port):
        self.tokens, sampling = list(request.prompt_token_ids), request.sampling_params
        self.url = f"http://127.0.0.1:{llama_port}/completion"
        self.options = {"temperature": sampling.temperature, "top_p": sampling.top_p}
        self.options["n_probs"] = int(sampling.logprobs is not None)

    def step(self):
        body = self.options | {"prompt": self.tokens, "n_predict": 1, "return_tokens": True}
        with urllib.request.urlopen(self.url, json.dumps(body).encode()) as reply:
            sampled = json.load(reply)
        self.tokens.append(sampled["tokens"][0])
        for token in sampled.get("completion_probabilities", []):
            self.logprob = token["logprob"]
        return self.tokens[-1:]


def main():
    folder, llama_port, *flags = sys.argv[1:]
    flags += ["--hf-overrides", json.dumps({"architectures": ["ScriptedForCausalLM"]})]
    serve(folder, ForwardPass(lambda new: Sequence(new, llama_port)), KV_TOKENS, flags)


if __name__ == "__main__":
    main()
