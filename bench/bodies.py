"""The requests of the proxy benchmark. The mock engine reads the [[...]], and the driver the #s."""

import json
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).parents[1] / "src"
PROSE = (
    "The report was due on Friday, but the figures for the second quarter had not come in. "
    "We asked the regional offices twice, and two of them sent totals that did not add up. "
)
TOOL_NAMES = ["read_file", "grep_search", "run_in_terminal", "create_file", "list_dir"]


def body(messages: list[dict[str, Any]], **fields: object) -> bytes:
    return json.dumps({"model": "m", "stream": True, "messages": messages} | fields).encode()


def question(chunks: int, gap_ms: int) -> dict[str, str]:
    words = "Why do these not add up, and what should we check first?"
    return {"role": "user", "content": f"{PROSE * 2}{words} {'#' * 16} [[{chunks} {gap_ms}]]"}


def small(chunks: int = 20, gap_ms: int = 0) -> bytes:
    """About 1 KB."""
    return body([{"role": "system", "content": PROSE * 3}, question(chunks, gap_ms)])


def tool(number: int) -> dict[str, object]:
    name = TOOL_NAMES[number] if number < len(TOOL_NAMES) else f"mcp_tracker_action_{number}"
    properties = {
        it: {"type": "string", "description": PROSE[:80]} for it in ("path", "query", "why")
    }
    parameters = {"type": "object", "properties": properties, "required": ["path"]}
    function = {"name": name, "description": PROSE * 3, "parameters": parameters}
    return {"type": "function", "function": function}


def agent(size: int) -> bytes:
    """30 tools, and a tool loop that has read this project's source, 4 KB at a time."""
    code = "".join(file.read_text() for file in sorted(SOURCE.glob("gateway/**/*.cpp")))
    assert len(code) > 4000, "the source has moved"
    messages: list[dict[str, Any]] = [{"role": "system", "content": PROSE * 50}, question(20, 0)]
    tools = [tool(number) for number in range(30)]
    length = len(body(messages, tools=tools))
    while length < size:
        number = len(messages)
        function = {"name": "read_file", "arguments": json.dumps({"path": f"src/{number}.cpp"})}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        start = number * 2000 % (len(code) - 4000)
        text = code[start : start + 4000].replace("[[", "[ [")
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": text})
        length += len(json.dumps(messages[-2:]))
    return body(messages, tools=tools)
