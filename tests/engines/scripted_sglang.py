"""Run real SGLang without a GPU or weights: only its scheduler is scripted.

The HTTP app, validation, template, parsers, tokenizer and detokenizer are SGLang's own. The
scheduler recites as in scripted_vllm.py, and takes the same options. It has no prefix cache and
ignores priorities, but prints what each request and abort carried.

    python scripted_sglang.py --port PORT [script options] [any `sglang serve` flag]
"""

import dataclasses
import functools
import os
import signal
import tempfile
import time
from array import array

import msgspec
from scripted_vllm import Sequence, parse_options, write_reciter

DEFAULT_FLAGS = """--served-model-name tiny --device cpu --skip-server-warmup
    --tool-call-parser qwen --grammar-backend none"""


@dataclasses.dataclass
class Running:
    request: object
    sequence: Sequence
    generated: int = 0


def filled(struct, **values):
    """Each required field that is not given is None."""
    required = (field.name for field in msgspec.structs.fields(struct) if field.required)
    return struct(**dict.fromkeys(required) | values)


def output_of(running, tokens, finish):
    from sglang.srt.managers import io_struct

    request, sampling = running.request, running.request.sampling_params
    header = io_struct.DetokenizeHeader(
        prompt_tail_ids=array("q", request.input_ids[-5:]),
        skip_special_tokens=sampling.skip_special_tokens,
        spaces_between_special_tokens=sampling.spaces_between_special_tokens,
        no_stop_trim=sampling.no_stop_trim,
        http_worker_ipc=None,
    )
    is_first, running.generated = running.generated == 0, running.generated + len(tokens)
    counts = dict.fromkeys(
        ["cached_tokens", "retraction_count", "image_tokens", "audio_tokens", "video_tokens"], 0
    )
    stats = filled(io_struct.RequestOutputStats, prompt_tokens=len(request.input_ids), **counts)
    return filled(
        io_struct.BatchTokenIDOutput,
        rids=[request.rid],
        finished_reasons=[finish],
        output_ids_flat=array("q", tokens),
        output_ids_offsets=[0, len(tokens)],
        detokenize_headers=[header if is_first else None],
        reasoning_tokens=[0],
        completion_tokens=[running.generated],
        request_stats=[stats],
        # Each token is certain.
        output_token_logprobs_val=[[0.0 for _ in tokens]],
        output_token_logprobs_idx=[tokens],
        output_top_logprobs_val=[[[0.0] for _ in tokens]],
        output_top_logprobs_idx=[[[token] for token in tokens]],
    )


def step(running, end, context):
    """The request's next tokens, and why it has finished, if it has."""
    room = context - len(running.request.input_ids) - 1
    limit = min(running.request.sampling_params.max_new_tokens or room, room)
    tokens = running.sequence.step()[: limit - running.generated]
    if end in tokens:
        return tokens[: tokens.index(end) + 1], {"type": "stop", "matched": end}
    is_cut = running.generated + len(tokens) >= limit
    return tokens, {"type": "length", "length": limit} if is_cut else None


def run_scheduler(defaults, context, server_args, port_args, *ranks_and_pipe, **_):
    import zmq
    from sglang.srt.managers import io_struct
    from sglang.srt.utils.network import get_zmq_socket
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(f"{server_args.model_path}/tokenizer.json")
    sockets = zmq.Context()
    inbox = get_zmq_socket(sockets, zmq.PULL, port_args.scheduler_input_ipc_name, False)
    outbox = get_zmq_socket(sockets, zmq.PUSH, port_args.detokenizer_ipc_name, False)
    pipe = next(it for it in ranks_and_pipe if hasattr(it, "send"))
    sizes = {"max_total_num_tokens": context, "max_req_len": context - 1}
    pipe.send({"status": "ready", "max_req_input_len": context - 6, "startup_time": {}} | sizes)

    batch, parent = {}, os.getppid()
    while os.getppid() == parent:
        while inbox.poll(0 if batch else 200):
            message = io_struct.sock_recv(inbox)
            if isinstance(message, io_struct.TokenizedGenerateReqInput):
                print(f"request priority={message.priority} salt={message.cache_salt}", flush=True)
                sequence = Sequence(list(message.input_ids), tokenizer, defaults)
                batch[message.rid] = Running(message, sequence)
            elif isinstance(message, io_struct.AbortReq) and message.rid in batch:
                print(f"abort rid={message.rid}", flush=True)
                aborted = {"type": "abort", "message": "Aborted", "status_code": None}
                io_struct.sock_send(outbox, output_of(batch.pop(message.rid), [], aborted))
        time.sleep(max((it.sequence.seconds_per_step for it in batch.values()), default=0))
        for rid, running in list(batch.items()):
            try:
                tokens, finish = step(running, tokenizer.token_to_id("<|im_end|>"), context)
            except RuntimeError:
                os.kill(parent, signal.SIGQUIT)  # as the real one does
                raise
            io_struct.sock_send(outbox, output_of(running, tokens, finish))
            if finish:
                del batch[rid]


def main():
    from sglang.srt.entrypoints.http_server import launch_server
    from sglang.srt.server_args import prepare_server_args
    from sglang.srt.utils import kill_process_tree

    args, defaults, flags = parse_options(__doc__)
    with tempfile.TemporaryDirectory(prefix="scripted-sglang-") as folder:
        write_reciter(folder, args, architectures=["Qwen3ForCausalLM"])
        flags = ["--model-path", folder, *DEFAULT_FLAGS.split(), *flags, "--host", "127.0.0.1"]
        scheduler = functools.partial(run_scheduler, defaults, args.context)
        try:
            launch_server(prepare_server_args(flags), run_scheduler_process_func=scheduler)
        finally:
            kill_process_tree(os.getpid(), include_parent=False)


if __name__ == "__main__":
    main()
