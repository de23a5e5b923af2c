"""Model families, and a reciter that writes each one's markers.

The chat templates are not here. They come with llama.cpp's source, in TAZUNA_TEMPLATES. The reciter
knows nothing of the gateway: it reads a prompt as its model would, and loses its way if a marker in
that is wrong.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

END_OF_QUESTION = "§"
ASKS_FOR_CALL = "Make a call."
THINKS_ON = "Think on."  # The model then goes on after a close, and closes its thought again.
LOST, LEFTOVER = " lost", " but wait"
MARKER = re.compile(
    r"""<[^\s<>"=]+>|<\|"\|>|\[/?[A-Z_]+\]|\]<\]minimax\[>\[|\]~!b\[|\]~b\]|\[e~\[|｜DSML｜"""
)


def numbered(prefix, count):
    return [f" {prefix}a{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(count)]


THOUGHT = ["So", *numbered("th", 30)]
ANSWER = ["Answer", *numbered("an", 8)]

# A call of lookup(q="abc") in each markup.
ARGUMENTS = '{"q": "abc"}'
NAMED = f'{{"name": "lookup", "arguments": {ARGUMENTS}}}'
HERMES = f"<tool_call>\n{NAMED}\n</tool_call>"
FUNCTION = "\n<function=lookup>\n<parameter=q>\nabc\n</parameter>\n</function>\n"
QWEN_XML = f"<tool_call>{FUNCTION}</tool_call>"
GLM = "<tool_call>lookup<arg_key>q</arg_key><arg_value>abc</arg_value></tool_call>"
GLM_IN_LINES = "<tool_call>lookup\n<arg_key>q</arg_key>\n<arg_value>abc</arg_value>\n</tool_call>"
DEEPSEEK = "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"
R1 = DEEPSEEK.format(f"function<｜tool▁sep｜>lookup\n```json\n{ARGUMENTS}\n```")
DSML = (
    '\n\n<｜DSML｜{0}>\n<｜DSML｜invoke name="lookup">\n<｜DSML｜parameter name="q" string="true">'
    "abc</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜{0}>"
)
HARMONY = f"<|channel|>commentary to=functions.lookup <|constrain|>json<|message|>{ARGUMENTS}"
COHERE = (
    '<|START_ACTION|>[\n    {"tool_call_id": "0", "tool_name": "lookup", "parameters": '
    f"{ARGUMENTS}}}\n]<|END_ACTION|>"
)
MUSE = (
    ' to=lookup<|message|><atem:function_calls>\n<atem:invoke name="lookup">\n'
    '<atem:parameter name="q">abc</atem:parameter>\n</atem:invoke>\n</atem:function_calls>'
)
APRIEL = f"<tool_calls>[{NAMED}]</tool_calls>"
KIMI_K2 = (
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.lookup:0"
    f"<|tool_call_argument_begin|>{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>"
)
KIMI_K3 = (
    '<|close|>response<|sep|><|open|>tools<|sep|><|open|>call tool="lookup" index="1"<|sep|>'
    '<|open|>argument key="q" type="string"<|sep|>abc<|close|>argument<|sep|><|close|>call<|sep|>'
    "<|close|>tools<|sep|><|close|>message<|sep|>"
)
MINIMAX_M2 = (
    '<minimax:tool_call>\n<invoke name="lookup">\n<parameter name="q">abc</parameter>\n</invoke>\n'
    "</minimax:tool_call>"
)
MINIMAX_M3 = '@<tool_call>\n@<invoke name="lookup">@<q>abc@</q>@</invoke>\n@</tool_call>'.replace(
    "@", "]<]minimax[>["
)
HY3 = (
    "<tool_calls@>\n<tool_call@>lookup<tool_sep@>\n<arg_key@>q</arg_key@>\n"
    "<arg_value@>abc</arg_value@>\n</tool_call@>\n</tool_calls@>"
).replace("@", ":opensource")
HORIZON = (
    "<@tool_calls>\n<@tool_call>lookup\n<@arg_key>q</@arg_key>\n<@arg_value>abc</@arg_value>\n"
    "</@tool_call>\n</@tool_calls>"
).replace("@", "ifm|")
SOLAR = (
    "<|tool_calls|><|tool_call:begin|>abcdefghi<|tool_call:name|>lookup<|tool_call:args|>"
    f"{ARGUMENTS}<|tool_call:end|><|calls|>"
)
INKLING = f'lookup<|content_invoke_tool_json|>{{"name":"lookup","args":{ARGUMENTS}}}<|end_message|>'


def beyond(text, start):
    """What is left of the text after that start, whatever their blanks. None, if it has another."""
    pattern = "".join(rf"\s*{re.escape(c)}" for c in start if not c.isspace())
    match = re.match(pattern + (r"\s*" if start[-1:].isspace() else ""), text)
    return match and text[match.end() :]


@dataclass(frozen=True)
class Family:
    name: str
    template: str
    call: str
    # vLLM's reasoning and tool parsers. Where it has no tool parser, a plug-in of ours stands in.
    parsers: tuple = (None, None)
    open: str = "<think>\n"
    close: str = "\n</think>\n\n"  # before an answer and a call alike
    answer: str = "{}"
    template_opens: bool = False
    has_special_markers: bool = False  # which an engine drops from its output, unless told not to

    def source(self):
        return (Path(os.environ["TAZUNA_TEMPLATES"]) / f"{self.template}.jinja").read_text()

    def markers(self):
        own = self.open + self.close + self.answer + self.call
        return sorted(set(MARKER.findall(own + "\n" + self.source())))

    def reply(self, calls):
        return self.close + (self.call if calls else self.answer.format("".join(ANSWER)))

    def recite(self, prompt):
        """All that the model writes after this prompt."""
        question, found, turn = prompt.rpartition(END_OF_QUESTION)
        reply = self.reply(calls=question.endswith(ASKS_FOR_CALL))
        opener = self.open.strip()
        if not found:  # somebody else's question
            turn = opener if prompt.rstrip().endswith(opener) else ""
        if opener not in turn:
            if not self.template_opens and not re.search(r"</[\w:]*think>", turn):
                return self.open + "".join(THOUGHT) + reply
            answered = turn[turn.find(ANSWER[0]) :] if ANSWER[0] in turn else ""
            return beyond(reply.removeprefix(self.close), answered) or LOST
        written = turn.rpartition(opener)[2]
        if turn.count(opener) > 1:
            return LOST
        closer = MARKER.match(self.close.strip())
        if (end := written.find(closer[0] if closer else self.close.strip())) < 0:
            if not written.strip():
                written = "" if written else self.open[len(self.open.rstrip()) :]
                return written + "".join(THOUGHT) + reply
            return beyond("".join(THOUGHT) + reply, written) or LOST
        rest = beyond(reply, written[end:]) or LOST
        return LEFTOVER + reply if THINKS_ON in question and ANSWER[0] not in written else rest


def qwen_like(name, template, call, parsers, **more):
    return Family(name, template, call, parsers, template_opens=True, **more)


def tight(name, template, call, parsers, **more):
    """With no blanks around its tags."""
    more = {"open": "<think>", "close": "</think>", "template_opens": True} | more
    return Family(name, template, call, parsers, **more)


def special(name, template, call, parsers, open, close, answer="{}", template_opens=False):
    return Family(name, template, call, parsers, open, close, answer, template_opens, True)


NONE = (None, None)
HARMONY_MARKERS = (
    "<|channel|>analysis<|message|>",
    "<|end|><|start|>assistant",
    "<|channel|>final<|message|>{}",
)
MUSE_MARKERS = (" to=self<|message|>", "<|eom|><|start|>assistant", " to=user<|message|>{}")
COHERE_MARKERS = ("<|START_THINKING|>", "<|END_THINKING|>")
APRIEL_MARKERS = {"open": "Here are my reasoning steps:\n", "close": "\n[BEGIN FINAL RESPONSE]\n"}
ONE_LINE = {"close": "\n</think>\n"}

# fmt: off
FAMILIES = {it.name: it for it in [
    Family("Qwen3", "Qwen-Qwen3-0.6B", HERMES, ("qwen3", "hermes")),
    qwen_like("Qwen3.5", "Qwen3.5-4B", QWEN_XML, ("qwen3", "qwen3_coder")),
    qwen_like("QwQ", "Qwen-QwQ-32B", HERMES, ("deepseek_r1", "hermes")),
    qwen_like("R1-Qwen", "deepseek-ai-DeepSeek-R1-Distill-Qwen-32B", R1,
              ("deepseek_r1", "deepseek_v3")),
    qwen_like("R1-Llama", "deepseek-ai-DeepSeek-R1-Distill-Llama-8B", R1,
              ("deepseek_r1", "deepseek_v3")),
    tight("DeepSeek-V3.1", "deepseek-ai-DeepSeek-V3.1",
          DEEPSEEK.format(f"lookup<｜tool▁sep｜>{ARGUMENTS}"), ("deepseek_v3", "deepseek_v31")),
    tight("DeepSeek-V3.2", "deepseek-ai-DeepSeek-V3.2", DSML.format("function_calls"),
          ("deepseek_v3", "deepseek_v32")),
    tight("DeepSeek-V4", "deepseek-ai-DeepSeek-V4", DSML.format("tool_calls"),
          ("deepseek_v4", "deepseek_v4")),
    special("gpt-oss", "openai-gpt-oss-120b", HARMONY, ("openai_gptoss", "openai"),
            *HARMONY_MARKERS),
    special("llm-jp-4.1", "llm-jp-llm-jp-4.1-8b-thinking", HARMONY, NONE, *HARMONY_MARKERS),
    Family("GLM-4.6", "GLM-4.6", GLM_IN_LINES, ("glm45", "glm45"), "\n<think>", "</think>\n"),
    tight("GLM-4.7", "GLM-4.7-Flash", GLM, ("glm47", "glm47")),
    tight("Kimi-K2", "Kimi-K2-Thinking", KIMI_K2, ("kimi_k2", "kimi_k2"), template_opens=False),
    special("Kimi-K3", "Kimi-K3", KIMI_K3, ("kimi_k3", "kimi_k3"), "<|open|>think<|sep|>",
            "<|close|>think<|sep|><|open|>response<|sep|>",
            "{}<|close|>response<|sep|><|close|>message<|sep|>", template_opens=True),
    qwen_like("MiniMax-M2", "MiniMax-M2", MINIMAX_M2, ("minimax_m2", "minimax_m2")),
    tight("MiniMax-M3", "MiniMax-M3", MINIMAX_M3, ("minimax_m3", "minimax_m3"),
          open="<mm:think>", close="</mm:think>", template_opens=False),
    special("Gemma-4", "google-gemma-4-31B-it",
            '<|tool_call>call:lookup{q:<|"|>abc<|"|>}<tool_call|>', ("gemma4", "gemma4"),
            "<|channel>thought\n", "\n<channel|>"),
    special("Ministral-3", "mistralai-Ministral-3-14B-Reasoning-2512",
            f"[TOOL_CALLS]lookup[ARGS]{ARGUMENTS}", (None, "mistral"), "[THINK]", "[/THINK]"),
    Family("Seed-OSS", "ByteDance-Seed-OSS", f"<seed:tool_call>{FUNCTION}</seed:tool_call>"
           .replace("\nabc\n", "abc"), ("seed_oss", "seed_oss"), "<seed:think>", "</seed:think>\n"),
    qwen_like("Nemotron-Nano-v2", "NVIDIA-Nemotron-Nano-v2", f"<TOOLCALL>[{NAMED}]</TOOLCALL>",
              NONE),
    qwen_like("Nemotron-3", "NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", QWEN_XML,
              ("nemotron_v3", "qwen3_coder"), **ONE_LINE),
    tight("Granite-3.3", "ibm-granite-granite-3.3-2B-Instruct", f"<|tool_call|>[{NAMED}]",
          (None, "granite"), answer="<response>{}</response>", template_opens=False),
    Family("SmolLM3", "HuggingFaceTB-SmolLM3-3B", HERMES, ("qwen3", "hermes"), **ONE_LINE),
    special("Command-R7B", "CohereForAI-c4ai-command-r7b-12-2024-tool_use", COHERE, NONE,
            *COHERE_MARKERS, "<|START_RESPONSE|>{}<|END_RESPONSE|>"),
    special("Cohere2-MoE", "Cohere2MoE", COHERE, NONE, *COHERE_MARKERS,
            "<|START_TEXT|>{}<|END_TEXT|>", template_opens=True),
    tight("Hunyuan-Hy3", "tencent-Hy3", HY3, ("hy_v3", "hy_v3"), open="<think:opensource>",
          close="</think:opensource>"),
    Family("Apriel-1.5", "unsloth-Apriel-1.5", APRIEL, answer="{}\n[END FINAL RESPONSE]",
           **APRIEL_MARKERS),
    qwen_like("Apriel-1.6", "Apriel-1.6-15b-Thinker-fixed", APRIEL, NONE, **APRIEL_MARKERS),
    qwen_like("Step-3.5", "StepFun3.5-Flash", QWEN_XML, ("step3p5", "step3p5"), **ONE_LINE),
    tight("Ling-3", "inclusionai-ling-3.0-flash", GLM_IN_LINES, ("ling3", "ling3")),
    tight("LFM3", "LFM3", QWEN_XML, ("qwen3", "qwen3_coder")),
    tight("Spark-2.5", "Spark2.5", GLM, ("glm47", "glm47")),
    qwen_like("MiniCPM5", "openbmb-MiniCPM5-1B",
              '<function name="lookup"><param name="q">abc</param></function>',
              ("qwen3", "minicpm5")),
    tight("Laguna-S", "poolside-Laguna-S-2.1", GLM, ("poolside_v1", "poolside_v1")),
    qwen_like("Laguna-XS", "poolside-Laguna-XS-2.1", GLM_IN_LINES, ("poolside_v1", "poolside_v1"),
              **ONE_LINE),
    qwen_like("Bielik-3", "Bielik-11B-v3.0-Instruct", HERMES, (None, "hermes"), **ONE_LINE),
    qwen_like("Reka-Edge", "Reka-Edge", HERMES, ("qwen3", "hermes")),
    tight("LFM2.5", "LFM2.5-8B-A1B", '<|tool_call_start|>[lookup(q="abc")]<|tool_call_end|>',
          ("qwen3", "lfm2"), template_opens=False),
    qwen_like("K2-Horizon", "IFM-K2-Horizon", HORIZON, ("k2_horizon", "k2_horizon"),
              open="<ifm|think>\n", close="</ifm|think>"),
    special("Muse-Glimmer", "muse-glimmer", MUSE, ("muse_glimmer", "muse_glimmer"), *MUSE_MARKERS),
    special("Muse-Spark", "muse-spark", MUSE, ("musespark", "musespark"), *MUSE_MARKERS),
    special("Inkling", "thinkingmachines-Inkling", INKLING, ("inkling", "inkling"),
            "<|content_thinking|>", "<|end_message|><|message_model|>",
            "<|content_text|>{}<|end_message|>"),
    special("Solar-Open", "upstage-Solar-Open-100B", SOLAR, NONE, "<|think|>",
            "<|end|><|begin|>assistant", "<|content|>{}"),
    special("Apertus", "Apertus-8B-Instruct",
            f'<|tools_prefix|>[{{"lookup": {ARGUMENTS}}}]<|tools_suffix|>', (None, "apertus"),
            "<|inner_prefix|>", "<|inner_suffix|>"),
]}
# fmt: on

MOST_USED = (
    *("Qwen3", "Qwen3.5", "gpt-oss", "Gemma-4"),
    *("DeepSeek-V3.1", "GLM-4.7", "Ministral-3", "MiniMax-M2"),
)
