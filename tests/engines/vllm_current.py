"""Puts another forward pass under the vLLM of requirements-vllm.txt."""

import itertools
import os
from concurrent.futures import Future


def install_platform():
    import vllm.platforms
    from vllm.platforms.cpu import CpuPlatform

    class Platform(CpuPlatform):
        @classmethod
        def check_and_update_config(cls, vllm_config):
            vllm_config.scheduler_config.async_scheduling = False
            os.environ["VLLM_WORKER_MULTIPROC_METHOD"] = "fork"  # the engine inherits these classes

        @classmethod
        def import_kernels(cls):
            pass

    vllm.platforms._current_platform = Platform()


def import_server():
    """Imports what takes long, so that a fork starts quickly."""
    import vllm.entrypoints.launchers.api_server.entry
    import vllm.utils.system_utils
    import vllm.v1.engine.async_llm
    import vllm.v1.engine.core

    # There is no GPU, whatever an import has asked of its library.
    vllm.utils.system_utils.cuda_is_in_bad_fork = lambda: False


def logprobs_of(sampled, sequences):
    """Each token is the likeliest one. It is certain, unless its sequence has a `logprob`."""
    import numpy
    from vllm.v1.outputs import LogprobsLists

    ids = [[token] * 2 for tokens in sampled.values() for token in tokens]
    values = [[getattr(sequences[r], "logprob", 0.0)] * 2 for r in sampled for _ in sampled[r]]
    starts = [0, *itertools.accumulate(map(len, sampled.values()))]
    return LogprobsLists(
        numpy.array(ids, int).reshape(-1, 2),
        numpy.array(values, float).reshape(-1, 2),
        numpy.ones(len(ids), int),
        starts,
    )


def serve(forward_pass, kv_tokens, flags):
    import torch
    import uvloop
    from vllm.entrypoints.common import cli_args
    from vllm.entrypoints.launchers.api_server.entry import run_server
    from vllm.utils.argparse_utils import FlexibleArgumentParser
    from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager
    from vllm.v1.executor.abstract import Executor
    from vllm.v1.kv_cache_interface import AttentionSpec
    from vllm.v1.outputs import ModelRunnerOutput

    class ScriptedExecutor(Executor):
        def _init_executor(self):
            pass

        def check_health(self):
            pass

        def compile_or_warm_up_model(self):
            return []

        def collective_rpc(self, method, timeout=None, args=(), kwargs=None, non_block=False):
            # No memory stands behind these blocks, but the scheduler's prefix cache counts them.
            size = self.cache_config.block_size
            spec = AttentionSpec(block_size=size, num_kv_heads=1, head_size=64, dtype=torch.float32)
            replies = {
                "get_supported_tasks": ("generate",),
                "get_kv_cache_layer_configs": {"layer": FullAttentionManager.layer_config(spec)},
                "determine_available_memory": kv_tokens // size * spec.page_size_bytes,
                "get_supported_kv_cache_layouts": ["LBHNC"],
            }
            return [replies.get(method)]

        def execute_model(self, batch, non_block=False):
            sampled, future = forward_pass(batch), Future()
            logprobs = logprobs_of(sampled, forward_pass.sequences)
            future.set_result(ModelRunnerOutput(list(sampled), list(sampled.values()), logprobs))
            return future if non_block else future.result()

    args = cli_args.make_arg_parser(FlexibleArgumentParser()).parse_args(flags)
    args.distributed_executor_backend = ScriptedExecutor
    cli_args.validate_parsed_serve_args(args)
    uvloop.run(run_server(args))
