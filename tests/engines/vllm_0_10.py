"""Puts a scripted forward pass under vLLM 0.10.2."""

import importlib.util
import os
import sys
from unittest.mock import MagicMock


def install_platform():
    import transformers  # noqa: F401  (first, so that it doesn't mistake a placeholder for a package)

    os.environ["VLLM_USE_V1"] = "1"
    # Imported at start-up, but used only for HTTP metrics and quantized weights.
    placeholders = {
        "prometheus_fastapi_instrumentator": [],
        "compressed_tensors": [".quantization"],
    }
    for package, submodules in placeholders.items():
        if importlib.util.find_spec(package) is None:
            sys.modules.update({package + name: MagicMock() for name in ["", *submodules]})

    import vllm.platforms
    from vllm.platforms.cpu import CpuPlatform

    class Platform(CpuPlatform):
        @classmethod
        def check_and_update_config(cls, vllm_config):
            super().check_and_update_config(vllm_config)
            os.environ["VLLM_WORKER_MULTIPROC_METHOD"] = "fork"  # the engine inherits these classes

    vllm.platforms._current_platform = Platform()


def serve(forward_pass, kv_tokens, flags):
    import torch
    import uvloop
    from vllm.entrypoints.openai import api_server, cli_args
    from vllm.utils import FlexibleArgumentParser
    from vllm.v1.engine.processor import Processor
    from vllm.v1.executor.abstract import Executor
    from vllm.v1.kv_cache_interface import FullAttentionSpec
    from vllm.v1.outputs import LogprobsLists, LogprobsTensors, ModelRunnerOutput

    def refuse_grammar(self, params):  # with no grammar library the request would hang
        if params.guided_decoding:
            raise ValueError("scripted_vllm.py does not support grammars on 0.10.2")

    Processor._validate_structured_output = refuse_grammar

    def prompt_logprobs(sequence):
        """Of each token but the first, and of the one that the script has in its place."""
        tokens = sequence.tokens[: sequence.prompt_length]
        pairs = [(tokens[i], sequence.script.next(tokens[:i])) for i in range(1, len(tokens))]
        values = [[0.0 if given == best else -10.0, 0.0] for given, best in pairs]
        ranks = [1 if given == best else 2 for given, best in pairs]
        return LogprobsTensors(*map(torch.tensor, (pairs, values, ranks)))

    class ScriptedExecutor(Executor):
        uses_ray = False

        def _init_executor(self):
            pass

        def check_health(self):
            pass

        def collective_rpc(self, method, timeout=None, args=(), kwargs=None):
            size = self.cache_config.block_size
            spec = FullAttentionSpec(
                size, num_kv_heads=1, head_size=64, dtype=torch.float32, use_mla=False
            )
            replies = {
                "get_supported_tasks": ("generate",),
                "get_kv_cache_spec": {"layer": spec},
                "determine_available_memory": kv_tokens // size * spec.page_size_bytes,
            }
            return [replies.get(method)]

        def execute_model(self, batch):
            sampled = forward_pass(batch)
            return ModelRunnerOutput(
                req_ids=list(sampled),
                req_id_to_index={r: i for i, r in enumerate(sampled)},
                sampled_token_ids=list(sampled.values()),
                logprobs=LogprobsLists(  # The one token is certain.
                    [tokens[:1] * 2 for tokens in sampled.values()],
                    [[0.0, 0.0] for _ in sampled],
                    [1 for _ in sampled],
                ),
                prompt_logprobs_dict={
                    new.req_id: prompt_logprobs(forward_pass.sequences[new.req_id])
                    for new in batch.scheduled_new_reqs
                    if new.sampling_params.prompt_logprobs is not None
                },
                pooler_output=[],
            )

    args = cli_args.make_arg_parser(FlexibleArgumentParser()).parse_args(flags)
    args.distributed_executor_backend = ScriptedExecutor
    cli_args.validate_parsed_serve_args(args)
    uvloop.run(api_server.run_server(args))
