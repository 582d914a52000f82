"""Runs GEPA on one of the benchmark's worlds, as settings.json says, and writes what it would return to best.json."""

import http.client
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gepa
from gepa.core.adapter import EvaluationBatch
from gepa.core.state import GEPAState
from gepa.strategies.instruction_proposal import InstructionProposalSignature

Candidate = dict[str, str]
Trial = dict[str, Any]

MOST_ITERATIONS = 2000  # those that find no failure, or only paid trials, cost nothing

settings = json.loads(Path("settings.json").read_text(encoding="utf-8"))
fields: list[str] = settings["fields"]
connection = http.client.HTTPConnection(settings["host"])


def post(path: str, body: Mapping[str, Any]) -> Any:
    connection.request("POST", path, json.dumps(body).encode())
    return json.load(connection.getresponse())


class Adapter:
    def evaluate(self, batch: list[int], candidate: Candidate, capture_traces: bool = False) -> EvaluationBatch:
        trials = post("/trials", {"texts": [candidate[field] for field in fields], "questions": batch})["trials"]
        scores = [float(trial["passed"]) for trial in trials]
        return EvaluationBatch(outputs=trials, scores=scores, trajectories=trials if capture_traces else None)

    def make_reflective_dataset(
        self, candidate: Candidate, batch: EvaluationBatch, components: list[str]
    ) -> dict[str, list[Trial]]:
        return {field: batch.trajectories for field in components}

    def propose_new_texts(
        self, candidate: Candidate, examples: Mapping[str, Sequence[Trial]], components: list[str]
    ) -> Candidate:
        texts = {}
        for field in components:
            request = {"field": field, "current": candidate[field], "examples": examples[field]}
            messages = [
                {"role": "system", "content": InstructionProposalSignature.default_prompt_template},
                {"role": "user", "content": json.dumps(request, separators=(",", ":"))},
            ]
            reply = post("/v1/chat/completions", {"model": "proposer", "messages": messages})
            texts[field] = json.loads(reply["choices"][0]["message"]["content"])["text"]
        return texts


class Silent:
    def log(self, message: str) -> None:
        pass


best: list[list[str]] = [settings["texts"] for _ in settings["budgets"]]


def out_of_money(state: GEPAState) -> bool:
    """Notes, for each budget that still holds, the candidate that GEPA would return now."""
    spent = post("/trials", {})["usd"]
    scores = state.program_full_scores_val_set
    leader = state.program_candidates[scores.index(max(scores))]
    for i, budget in enumerate(settings["budgets"]):
        if spent <= budget:
            best[i] = [leader[field] for field in fields]
    return spent >= max(settings["budgets"]) or state.i >= MOST_ITERATIONS


questions = list(range(settings["questions"]))
gepa.optimize(
    seed_candidate=dict(zip(fields, settings["texts"], strict=True)),
    trainset=questions[settings["validation"] :],
    valset=questions[: settings["validation"]],
    adapter=Adapter(),
    reflection_minibatch_size=settings["minibatch"],
    candidate_selection_strategy=settings["selection"],
    use_merge=settings["merge"],
    stop_callbacks=out_of_money,
    track_best_outputs=False,
    logger=Silent(),
    seed=settings["seed"],
)
Path("best.json").write_text(json.dumps(best), encoding="utf-8")
