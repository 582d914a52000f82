"""An agent with a loop and a tool of its own. It reads a question, and prints the answer.

Like a program on OpenAI's SDK, it takes its model's address and key from the
environment. It counts nothing: sweep sees its requests.
"""

import json
import os
import re
import sys
import urllib.request
from pathlib import Path
from typing import Any

HANDBOOK: list[str] = Path(__file__).with_name("handbook.txt").read_text(encoding="utf-8").splitlines()
SEARCH: dict[str, Any] = {
    "name": "search",
    "description": "Finds passages of the shop's handbook.",
    "parameters": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
}


def words(text: str, stem: bool) -> set[str]:
    found = re.findall(r"[a-z]{4,}", text.lower())
    return {word[:5].rstrip("s") for word in found} if stem else set(found)


def search(query: str, passages: int = 1, stem: bool = False) -> str:
    wanted = words(query, stem)
    return " ".join(sorted(HANDBOOK, key=lambda line: -len(wanted & words(line, stem)))[:passages])


def complete(messages: list[dict[str, Any]]) -> dict[str, Any]:
    body = {"model": "gpt-5-mini", "messages": messages, "tools": [{"type": "function", "function": SEARCH}]}
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        data=json.dumps(body).encode(),
        headers={"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def main() -> None:
    params = json.loads(os.environ.get("SWEEP_PARAMS", "{}"))
    messages: list[dict[str, Any]] = [
        {"role": "system", "content": "Answer from the handbook. Search it first."},
        {"role": "user", "content": sys.stdin.read()},
    ]
    while (reply := complete(messages)).get("tool_calls"):
        messages.append({"role": "assistant", "content": reply.get("content"), "tool_calls": reply["tool_calls"]})
        for call in reply["tool_calls"]:
            found = search(json.loads(call["function"]["arguments"])["query"], **params)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": found})
    print(reply["content"])


if __name__ == "__main__":
    main()
