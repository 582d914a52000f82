"""An agent of your own. It reads one JSON object and writes one.

This one retrieves passages and quotes them, so that it needs no key. Put your
framework's call in place of `answer`, and return the usage that it reports.
"""

import json
import re
import sys
from pathlib import Path

HANDBOOK: list[str] = Path(__file__).with_name("handbook.txt").read_text(encoding="utf-8").splitlines()


def words(text: str, stem: bool) -> set[str]:
    found = re.findall(r"[a-z]{4,}", text.lower())
    return {word[:5].rstrip("s") for word in found} if stem else set(found)


def search(question: str, passages: int, stem: bool) -> list[str]:
    wanted = words(question, stem)
    return sorted(HANDBOOK, key=lambda line: -len(wanted & words(line, stem)))[:passages]


def answer(question: str, found: list[str]) -> tuple[str, dict[str, int]]:
    text = " ".join(found)
    return text, {"input_tokens": len(question + text) // 4, "output_tokens": len(text) // 4}


def main() -> None:
    request = json.load(sys.stdin)
    question: str = request["prompt"]
    found = search(question, request["params"]["passages"], request["params"]["stem"])
    text, usage = answer(question, found)
    calls = [{"tool": "search", "arguments": {"query": question}, "result": "\n".join(found)}]
    json.dump({"answer": text, "usage": usage, "tool_calls": calls}, sys.stdout)


if __name__ == "__main__":
    main()
