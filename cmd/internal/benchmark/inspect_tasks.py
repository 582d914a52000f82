"""The benchmark's workloads for Inspect AI: a task for each variant."""

import json
import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import mcp_server_stdio


def variant(name: str, system: str, server: list[str] | None) -> Task:
    solvers = [system_message(system)]
    if server:
        solvers.append(use_tools(mcp_server_stdio(command=server[0], args=server[1:])))
    return Task(
        name=name,
        dataset=csv_dataset("questions.csv", FieldSpec(input="question", target="answer")),
        solver=[*solvers, generate()],
        scorer=includes(),
    )


settings = json.loads(Path("settings.json").read_text())
logs = eval(
    [variant(f"v{i}", system, settings["server"]) for i, system in enumerate(settings["systems"], 1)],
    model="openai-api/bench/bench",
    epochs=settings["repetitions"],
    max_connections=settings["concurrency"],
    max_tasks=1,
    display="none",
)
for log in logs:
    if log.status != "success":
        sys.exit(log.error.traceback if log.error else log.status)
