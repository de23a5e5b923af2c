"""Streams, runs a tool loop and gets structured output, through one framework with its defaults.

    python user.py FRAMEWORK URL KEY STREAM_QUESTION LOOP_QUESTION OBJECT_QUESTION TOOL_RESULT

It prints the streamed text, the loop's last answer, the object, and what the tool was asked.
"""

import asyncio
import json
import sys

from pydantic import BaseModel

framework, url, key, stream_question, loop_question, object_question, tool_result = sys.argv[1:]
asked = []


class Query(BaseModel):
    q: str


def lookup(q: str) -> str:
    """Looks a word up in the dictionary."""
    asked.append(q)
    return tool_result


async def use_langchain():
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="m", base_url=f"{url}/v1", api_key=key)
    streamed = "".join(chunk.text for chunk in model.stream(stream_question))
    state = create_agent(model, [lookup]).invoke({"messages": [("user", loop_question)]})
    query = model.with_structured_output(Query).invoke(object_question)
    return streamed, state["messages"][-1].text, query


async def use_pydantic_ai():
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=f"{url}/v1", api_key=key))
    async with Agent(model).run_stream(stream_question) as run:
        streamed = "".join([piece async for piece in run.stream_text(delta=True)])
    looped = await Agent(model, tools=[lookup]).run(loop_question)
    query = await Agent(model, output_type=Query).run(object_question)
    return streamed, looped.output, query.output


async def use_agents_sdk():
    import agents
    import openai

    agents.set_tracing_disabled(True)  # It would upload each run.
    agents.set_default_openai_client(openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=key))
    agent = agents.Agent(name="Helper", model="m")
    streamed = ""
    async for event in agents.Runner.run_streamed(agent, stream_question).stream_events():
        if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
            streamed += event.data.delta
    looped = await agents.Runner.run(
        agent.clone(tools=[agents.function_tool(lookup)]), loop_question
    )
    query = await agents.Runner.run(agent.clone(output_type=Query), object_question)
    return streamed, looped.final_output, query.final_output


async def use_ollama():
    import ollama

    client = ollama.Client(url, headers={"Authorization": f"Bearer {key}"})
    name = client.list().models[0].model
    assert "thinking" in client.show(name).capabilities
    streamed = "".join(it.response for it in client.generate(name, stream_question, stream=True))
    messages = [{"role": "user", "content": loop_question}]
    while (message := client.chat(name, messages, tools=[lookup], think=True).message).tool_calls:
        messages.append(message)
        for call in message.tool_calls:
            result = lookup(**call.function.arguments)
            messages.append({"role": "tool", "tool_name": call.function.name, "content": result})
    question = [{"role": "user", "content": object_question}]
    reply = client.chat(name, question, format=Query.model_json_schema())
    return streamed, message.content, Query.model_validate_json(reply.message.content)


USERS = {
    "langchain": use_langchain,
    "pydantic-ai": use_pydantic_ai,
    "agents-sdk": use_agents_sdk,
    "ollama": use_ollama,
}
streamed, looped, query = asyncio.run(USERS[framework]())
print(json.dumps([streamed, looped, query.model_dump(), asked]))
