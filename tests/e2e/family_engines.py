"""Real engines that run a family's template and reciter, behind a tap that can cut a stream."""

import contextlib
import http.client
import json
import re
import subprocess

from engines import Engine, LlamaCpp, Vllm, program
from fakes import GENERATING, Server, is_sample
from families import END_OF_QUESTION
from family_gguf import FamilyModel
from processes import ROOT, Process, eventually


class FamilyLlamaCpp(LlamaCpp):
    def __init__(self, folder, family, variable):
        Engine.__init__(self, folder)
        self.model = FamilyModel(family, folder / "family.gguf")
        self.serve(program(variable), folder / "family.gguf", ["--parallel", "1"])

    def steered(self, body):
        return body | {"logit_bias": self.model.logit_bias(self.render(body))}


class VllmForks(Process):
    """Serves one family at a time."""

    def __init__(self, folder):
        command = [program("TAZUNA_CURRENT_VLLM"), ROOT / "tests/engines/family_vllm.py"]
        self.log_path = folder / "engine.log"
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, text=True
            )

    def stop(self):
        self.process.communicate(timeout=60)


class FamilyVllm(Vllm):
    def __init__(self, forks, name):
        Engine.__init__(self, forks.log_path.parent)
        self.process, self.log_path = forks.process, forks.log_path
        print(name, self.port, file=self.process.stdin, flush=True)
        eventually(self.is_healthy, 120)

    def is_healthy(self):
        assert f"on {self.port} has ended" not in self.log, self.log[-4000:]
        return super().is_healthy()

    def steered(self, body):
        return body

    def stop(self):
        """The next family's server takes its place."""


def text_of(stream):
    return "".join(
        re.findall(r'"(?:reasoning|reasoning_content|content|text)":"([^"]*)', "".join(stream))
    )


class FamilyTap(Server):
    """Keeps the prompt and the stream of each call that generates."""

    def __init__(self, engine):
        self.engine, self.prompts, self.streams, self.crash_after = engine, [], [], None
        super().__init__()

    def report(self):
        """For the output of a test that fails."""
        lines = []
        for prompt, stream in zip(self.prompts, self.streams, strict=True):
            events = (json.loads(it[6:]) for it in stream if it.startswith("data: {"))
            choices = (choice for event in events for choice in event.get("choices", [event]))
            output = [choice.get("delta") or choice.get("text") or choice for choice in choices]
            lines += [f"prompt: {prompt.rpartition(END_OF_QUESTION)[2]!r}", f"output: {output}"]
        return "\n".join(lines)

    def serve(self, call):
        body, stream = call.body, []
        if call.path in GENERATING:
            if not is_sample(body):
                self.bodies.append(body)
                self.prompts.append(self.engine.render(self.engine.readable(body)))
                self.streams.append(stream)
            body = self.engine.steered(body)
        upstream = http.client.HTTPConnection("127.0.0.1", self.engine.port)
        with contextlib.closing(upstream):
            data = body and json.dumps(body)
            upstream.request(call.command, call.path, data, {"Content-Type": "application/json"})
            response = upstream.getresponse()
            call.begin(response.status, response.getheader("Content-Type"))
            for line in response:
                call.write(line)
                stream.append(line.decode())
                if self.crash_after and not line.strip() and self.crash_after in text_of(stream):
                    self.crash_after = None
                    call.close_connection = True
                    return
            call.end()
