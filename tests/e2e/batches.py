"""Makes batches with the official library, and reads their results."""

import json

from processes import eventually
from replies import says

CHAT = "/v1/chat/completions"
BATCHING = {"routes": ["chat", "completions", "embeddings", "batches"]}


def chat_line(name, **fields):
    body = {"model": "m", "messages": says(name)} | fields
    return {"custom_id": name, "method": "POST", "url": CHAT, "body": body}


def as_file(lines):
    return "".join(json.dumps(it, ensure_ascii=False) + "\n" for it in lines).encode()


def submit(client, lines, endpoint=CHAT, **fields):
    content = lines if isinstance(lines, bytes) else as_file(lines)
    file = client.files.create(file=("books.jsonl", content), purpose="batch")
    return client.batches.create(
        input_file_id=file.id, endpoint=endpoint, completion_window="24h", **fields
    )


def ended(client, batch, seconds=20):
    def has_ended():
        latest = client.batches.retrieve(batch.id)
        return latest.status != "in_progress" and latest

    return eventually(has_ended, seconds)


def lines_in(client, file_id):
    return [json.loads(it) for it in client.files.content(file_id).text.split("\n")[:-1]]


def messages_of(client, batch):
    """Each answered line's name and message, in the file's order."""
    lines = lines_in(client, batch.output_file_id)
    return [(it["custom_id"], it["response"]["body"]["choices"][0]["message"]) for it in lines]
