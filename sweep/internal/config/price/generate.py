"""Writes a price table from the newest genai-prices and LiteLLM. Needs Python 3.10 and pip.

    python3 generate.py prices.txt
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timezone
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import MatchLogic, ModelInfo, ModelPrice, Provider


@dataclass
class Vendor:
    name: str
    theirs: str
    family: str
    suffixes: list[str]
    shapes: list[str]


VENDORS = [
    Vendor("anthropic", "anthropic", r"claude-(?!2|v)", ["", "-latest"], ["", "-YYYYMMDD"]),
    Vendor(
        "gemini", "google", r"gemini-(?!1\.|pro$|(pro|flash)-1\.)", ["", "-preview"], ["", "-MM-YYYY", "-MM-DD", "-NNN"]
    ),
    Vendor("openai", "openai", r"gpt-|o\d|chatgpt-|codex-", [""], ["", "-YYYY-MM-DD"]),
]
# Models that are served by other APIs, billed for what a reply does not count, or at whatever their host charges.
LEFT_OUT = re.compile(
    r"gpt-.*image|gpt-4o.*audio|vision|realtime|streaming|live|omni|tts|transcribe|embedding|search|instruct|oss"
    r"|\.ft-|:"
)
# The shapes that price.go knows, each with a sample.
SHAPES = {
    "": "",
    "-YYYYMMDD": "-20251231",
    "-YYYY-MM-DD": "-2025-12-31",
    "-MM-YYYY": "-12-2025",
    "-MM-DD": "-12-31",
    "-NNN": "-001",
}
RATES = ["input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok"]
# Tokens by the million, and searches by the thousand.
EXTRAS = {
    "audio_input": "input_audio_mtok",
    "audio_cache_read": "cache_audio_read_mtok",
    "audio_output": "output_audio_mtok",
    "image_output": "output_image_mtok",
    "web_searches": "web_searches_kcount",
    "file_searches": "storage_searches_kcount",
}
LITELLM_RATES = [
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "cache_creation_input_token_cost_above_12hr",
]
# OpenAI's service_tier "fast" is another name for "priority".
SERVICE_TIERS = {
    "flex": [{"service_tier": "flex"}],
    "priority": [{"service_tier": "priority"}, {"service_tier": "fast"}],
    "ultrafast": [{"service_tier": "ultrafast"}],
    "fast": [{"speed": "fast"}],
}
# For each vendor, the clouds' price lists that have its models, each with the prefix of their names in LiteLLM.
RESELLERS = {
    "anthropic": {"vertex": "vertex_ai/", "vertex-regional": "vertex_ai/", "azure": "azure_ai/"},
    "gemini": {"vertex": "vertex_ai/", "vertex-regional": "vertex_ai/"},
    "openai": {"azure": "azure/", "azure-us": "azure/us/", "azure-eu": "azure/eu/"},
}

Rows = dict[int, list[float | None]]  # by the size above which they apply
LiteLLMRates = dict[str, float]


def literals(rule: MatchLogic) -> list[str]:
    """The whole ids that a match rule spells out."""
    fields = vars(rule)
    if parts := fields.get("or_") or fields.get("and_"):
        return [text for part in parts for text in literals(part)]
    return [text for key, text in fields.items() if key != "regex" and re.fullmatch(r"[a-z][a-z0-9.-]*[a-z0-9]", text)]


def spellings(vendor: Vendor, stem: str) -> list[tuple[str, str]]:
    """A stem's ids, each as a name and the shape of a date."""
    if LEFT_OUT.search(stem) or re.search(r"flash-(0|exp|thinking)$", stem):
        return []
    # Anthropic's own ids have no dots, and put the family first from version 4 on.
    if vendor.name == "anthropic" and re.search(r"\.|^claude-[4-9]|sonnet-3|-20\d\d$", stem):
        return []
    if re.search(r"latest|\d{4}|-\d\d-\d\d$", stem):
        return [(stem, "")]
    names = [stem] if "preview" in stem else [stem + suffix for suffix in vendor.suffixes]
    return [(name, shape) for name in names for shape in vendor.shapes if takes_shape(name, shape)]


def takes_shape(name: str, shape: str) -> bool:
    if name.endswith("-latest"):
        return shape == ""
    return shape != "-NNN" if "preview" in name else not shape.startswith("-MM")


def ids_of(vendor: Vendor, provider: Provider, model: ModelInfo) -> list[str]:
    """The catalogue matches by prefix, which would give a new model its neighbour's price.

    Only ids that it names, and their dated forms, are kept.
    """
    ids = [
        name + shape
        for stem in [model.id, *literals(model.match)]
        for name, shape in spellings(vendor, stem)
        if next((m for m in provider.models if m.is_match(name + SHAPES[shape])), None) is model
    ]
    return list(dict.fromkeys(ids))


def rows_of(price: ModelPrice, litellm: LiteLLMRates) -> Rows:
    rates = [getattr(price, key) for key in RATES]
    rows: Rows = {}
    for above in sorted({0, *(tier.start for rate in rates for tier in getattr(rate, "tiers", []))}):
        row = []
        for rate in rates:
            tiers = [tier.price for tier in getattr(rate, "tiers", []) if tier.start <= above]
            row.append(None if rate is None else float(tiers[-1] if tiers else getattr(rate, "base", rate)))
        # genai-prices has no rate for OpenAI's 12-hour cache writes.
        if row[0] and row[4] is None and LITELLM_RATES[4] in litellm:
            row[4] = row[0] * litellm[LITELLM_RATES[4]] / litellm[LITELLM_RATES[0]]
        rows[above] = row
    return rows


def scaled(standard: Rows, litellm: LiteLLMRates, tier: str) -> Rows:
    """A service tier that only LiteLLM lists, in its proportions to the standard rates."""
    ratios = [
        litellm[f"{key}_{tier}"] / litellm[key] if litellm.get(key) and litellm.get(f"{key}_{tier}") else None
        for key in LITELLM_RATES
    ]
    if not ratios[0] or not ratios[1]:
        return {}
    return {
        above: [rate and rate * (ratio or ratios[0]) for rate, ratio in zip(row, ratios)]
        for above, row in standard.items()
    }


def noon_of(day: date) -> datetime:
    return datetime.combine(day, time(12), timezone.utc)


def extras_on(day: date, model: ModelInfo) -> str:
    price = model.get_prices(noon_of(day))
    rates = {name: getattr(price, key, None) for name, key in EXTRAS.items()}
    return "".join(f" {name}={float(getattr(rate, 'base', rate)):.8g}" for name, rate in rates.items() if rate)


def prices_on(day: date, model: ModelInfo, litellm: LiteLLMRates) -> dict[str, Rows]:
    noon = noon_of(day)
    standard = rows_of(model.get_prices(noon), litellm)
    prices = {"rates": standard}
    for tier, contexts in SERVICE_TIERS.items():
        listed = [rows_of(model.get_prices(noon, context), litellm) for context in contexts]
        prices[f"rates:{tier}"] = next((rows for rows in listed if rows != standard), scaled(standard, litellm, tier))
    return prices


def lines_of(today: date, model: ModelInfo, litellm: LiteLLMRates, on_cloud: float | None = None) -> list[str]:
    """The prices in force today, and those announced for later. A model with no price for text has none.

    on_cloud is what a cloud multiplies them by. Its fees for extras are not known.
    """
    periods = [*(model.prices if isinstance(model.prices, list) else []), *(model.price_variants or [])]
    days = {period.constraint.start_date for period in periods if period.constraint}
    lines = []
    before = None
    for day in [today, *sorted(day for day in days if day > today)]:
        prices = prices_on(day, model, litellm)
        extras = "" if on_cloud else extras_on(day, model)
        if not all(prices["rates"][0][:2]):
            return []
        for word, rows in prices.items() if (prices, extras) != before else []:
            for above, row in rows.items():
                figures = " ".join("-" if rate is None else f"{rate * (on_cloud or 1):.8g}" for rate in row)
                tail = extras if word == "rates" and above == 0 else ""
                lines.append(f"{word} {'-' if day == today else day} {above} {figures}{tail}")
        before = (prices, extras)
    return lines


def vendors_models(providers: list[Provider]) -> Iterator[tuple[Vendor, ModelInfo, list[str]]]:
    for vendor in VENDORS:
        provider = next(p for p in providers if p.id == vendor.theirs)
        for model in provider.models:
            if re.match(vendor.family, model.id) and not LEFT_OUT.search(model.id):
                yield vendor, model, ids_of(vendor, provider, model)


def entry(name: str, ids: list[str], rates: list[str]) -> list[str]:
    return [" ".join([name, *ids]), *rates] if ids and rates else []


def bedrock_lines(today: date, providers: list[Provider], litellm: dict[str, LiteLLMRates]) -> list[str]:
    """Ids are spelled as clouds.go does: with no date or version, and with no profile but "global."."""
    entries: dict[str, list[str]] = {}
    for model in next(p for p in providers if p.id == "aws").models:
        name = re.sub(r"^regional\.|(-20\d{6})?(-v\d(:0)?|-1:0)?$", "", model.id)
        if re.match(r"(global\.)?(anthropic|openai)\.", name):
            entries[name] = lines_of(today, model, litellm.get(f"bedrock_mantle/{name}", {}), 1)
    return [line for name, rates in entries.items() for line in entry("bedrock", [name], rates)]


def factor(today: date, model: ModelInfo, listed: LiteLLMRates) -> float | None:
    """How many times its vendor's price a cloud charges, if that is the same for input and output."""
    own = rows_of(model.get_prices(noon_of(today)), {})[0]
    factors = {round(listed.get(key, 0) * 1e6 / rate, 4) if rate else 0 for key, rate in zip(LITELLM_RATES, own[:2])}
    return factors.pop() or None if len(factors) == 1 else None


def resold_lines(today: date, providers: list[Provider], litellm: dict[str, LiteLLMRates]) -> list[str]:
    """The prices of Vertex and Azure. genai-prices gives their global endpoints the vendors' own.

    A model is left out if LiteLLM's rates are no multiple of those, since one of the two is then wrong.
    """
    lines = []
    for vendor, model, ids in vendors_models(providers):
        for name, prefix in RESELLERS[vendor.name].items():
            listed = next((litellm[prefix + known] for known in ids if prefix + known in litellm), {})
            if not listed and vendor.name == "gemini":
                listed = litellm.get(model.id, {})  # LiteLLM's bare names for these are Vertex's
            times = factor(today, model, listed)
            if times and name == "vertex-regional":
                times *= listed.get("regional_endpoint_uplift_multiplier", 1)
            if not listed and name in ("vertex", "azure"):
                times = 1
            if times:
                lines += entry(name, ids, lines_of(today, model, listed, times))
    return lines


def table(today: date, folder: Path) -> str:
    sys.path.insert(0, str(folder))
    from genai_prices.data import providers

    litellm = json.loads((folder / "litellm/model_prices_and_context_window_backup.json").read_bytes())
    lines = [
        f"# Made by generate.py from Pydantic's genai-prices {version('genai-prices')} (MIT). The 12-hour cache",
        f"# writes, and service tiers that it lacks, go by LiteLLM {version('litellm')} (MIT). USD per million tokens:",
        "# rates[:SERVICE_TIER] FROM ABOVE INPUT OUTPUT CACHE_READ CACHE_WRITE CACHE_WRITE_LONG [EXTRA=RATE...]",
        "# Searches are in USD per thousand.",
        f"date {today}",
    ]
    for vendor, model, ids in vendors_models(providers):
        listed = litellm.get(f"{vendor.name}/{model.id}") or litellm.get(model.id, {})
        lines += entry(vendor.name, ids, lines_of(today, model, listed))
    lines.append("# Clouds. Vertex's and Azure's are the vendors' rates, times what LiteLLM lists them as charging.")
    lines += bedrock_lines(today, providers, litellm) + resold_lines(today, providers, litellm)
    return "\n".join(lines) + "\n"


def install_sources(folder: Path) -> None:
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", str(folder)]
    subprocess.run([*install, "genai-prices"], check=True)
    subprocess.run([*install, "--no-deps", "litellm"], check=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        install_sources(Path(scratch))
        Path(sys.argv[1]).write_text(table(datetime.now(timezone.utc).date(), Path(scratch)), encoding="utf-8")
