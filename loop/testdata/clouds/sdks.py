"""Sends one request with each vendor's own SDK, for TestRequestsToCloudsAgreeWithTheVendorsSDKs.

It reads {"url": the stand-in, "calls": [...]} and prints a list with, for each call, where the SDK would send it
if no base_url were given, and the Authorization that botocore gives to sweep's request.
Credentials come from the environment, as they do for sweep.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import anthropic
import openai
from azure.identity import DefaultAzureCredential, get_bearer_token_provider
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.session import Session
from google import genai
from openai.providers import bedrock, vertex

SYSTEM = "Be brief."
QUESTION = "Où est la clé ?"
CAP = 100
SCHEMA = {"type": "object", "properties": {"bin": {"type": "string"}}}
TOOL = {"name": "lookup", "description": "Finds a bin."}


@dataclass
class Call:
    provider: str
    platform: str
    id: str
    region: str
    project: str
    api_key: str | None
    api_version: str | None
    service_tier: str | None
    runtime: bool  # bedrock-runtime, and not bedrock-mantle
    stream: bool
    sent: dict[str, Any]  # by sweep


def entra(scope: str) -> Callable[[], str]:
    return get_bearer_token_provider(DefaultAzureCredential(), scope)


def anthropic_client(call: Call, url: str | None) -> Any:
    if call.platform == "vertex":
        return anthropic.AnthropicVertex(region=call.region, project_id=call.project, base_url=url and url + "/v1")
    if call.platform == "azure":
        place = {"base_url": url + "/anthropic"} if url else {"resource": call.project}
        token = None if call.api_key else entra("https://ai.azure.com/.default")
        return anthropic.AnthropicFoundry(api_key=call.api_key, azure_ad_token_provider=token, **place)
    if call.runtime:
        return anthropic.AnthropicBedrock(aws_region=call.region, api_key=call.api_key, base_url=url)
    base_url = url and url + "/anthropic"
    return anthropic.AnthropicBedrockMantle(aws_region=call.region, api_key=call.api_key, base_url=base_url)


def openai_client(call: Call, url: str | None) -> openai.OpenAI:
    if call.platform == "vertex":
        base_url = url and f"{url}/v1/projects/{call.project}/locations/{call.region}/publishers/openai/v1"
        return openai.OpenAI(provider=vertex(project=call.project, location=call.region, base_url=base_url))
    if call.platform == "bedrock":
        key = {"api_key": call.api_key} if call.api_key else {}
        endpoint = "runtime" if call.runtime else "mantle"
        base_url = url and url + "/openai/v1"
        return openai.OpenAI(provider=bedrock(endpoint=endpoint, region=call.region, base_url=base_url, **key))
    # The SDK has no default here: this is the address that Azure gives each resource.
    resource = url or f"https://{call.project}.openai.azure.com"
    token = None if call.api_key else entra("https://cognitiveservices.azure.com/.default")
    if call.api_version == "preview":
        return openai.AzureOpenAI(base_url=resource + "/openai/v1", api_version="preview", api_key=call.api_key)
    if call.api_version:
        return openai.AzureOpenAI(
            azure_endpoint=resource, api_version=call.api_version, api_key=call.api_key, azure_ad_token_provider=token
        )
    return openai.OpenAI(base_url=resource + "/openai/v1", api_key=token)


def gemini_client(call: Call, url: str | None) -> genai.Client:
    options = {"base_url": url} if url else None
    return genai.Client(vertexai=True, project=call.project, location=call.region, http_options=options)


def ask_anthropic(call: Call, url: str) -> str:
    request = {
        "model": call.id,
        "max_tokens": CAP,
        "system": [{"type": "text", "text": SYSTEM}],
        "tools": [{**TOOL, "input_schema": SCHEMA}],
        "messages": [{"role": "user", "content": [{"type": "text", "text": QUESTION}]}],
    }
    messages = anthropic_client(call, url).messages
    if not call.stream:
        return messages.create(**request).content[0].text
    return "".join(e.delta.text for e in messages.create(**request, stream=True) if e.type == "content_block_delta")


def ask_chat(call: Call, url: str) -> str:
    client = openai_client(call, url)
    reply = client.chat.completions.create(
        model=call.id,
        max_completion_tokens=CAP,
        service_tier=call.service_tier or openai.omit,
        tools=[{"type": "function", "function": {**TOOL, "parameters": SCHEMA}}],
        messages=[{"role": "system", "content": SYSTEM}, {"role": "user", "content": QUESTION}],
    )
    return reply.choices[0].message.content


def ask_responses(call: Call, url: str) -> str:
    client = openai_client(call, url)
    reply = client.responses.create(
        model=call.id,
        max_output_tokens=CAP,
        service_tier=call.service_tier or openai.omit,
        store=False,
        instructions=SYSTEM,
        tools=[{"type": "function", **TOOL, "parameters": SCHEMA, "strict": False}],
        input=[{"role": "user", "content": QUESTION}],
    )
    return reply.output_text


def ask_gemini(call: Call, url: str) -> str:
    config = {
        "system_instruction": {"parts": [{"text": SYSTEM}]},
        "max_output_tokens": CAP,
        "tools": [{"function_declarations": [{**TOOL, "parameters_json_schema": SCHEMA}]}],
    }
    with gemini_client(call, url) as client:
        if not call.stream:
            return client.models.generate_content(model=call.id, contents=QUESTION, config=config).text
        chunks = client.models.generate_content_stream(model=call.id, contents=QUESTION, config=config)
        return "".join(chunk.text or "" for chunk in chunks)


def default_address(call: Call) -> str:
    """Makes a client, and sends nothing with it."""
    if call.provider == "gemini":
        return gemini_client(call, None)._api_client._http_options.base_url
    make = anthropic_client if call.provider == "anthropic" else openai_client
    return str(make(call, None).base_url)


def sign_again(call: Call, url: str) -> str:
    """Signs sweep's request with botocore, at the same moment and over the same headers."""
    headers = {name.lower(): values[0] for name, values in call.sent["Header"].items()}
    if not headers.get("authorization", "").startswith("AWS4"):
        return ""
    signed = headers["authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
    request = AWSRequest(
        "POST", url + call.sent["URI"], {name: headers[name] for name in signed if name != "host"},
        call.sent["Body"].encode(),
    )
    request.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Session().get_credentials(), "bedrock" if call.runtime else "bedrock-mantle", call.region)
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    signer._inject_signature_to_request(request, signature)
    return request.headers["Authorization"]


ASK = {"anthropic": ask_anthropic, "openai": ask_chat, "openai-responses": ask_responses, "gemini": ask_gemini}


def main() -> None:
    work = json.load(sys.stdin)
    url = work["url"]
    results = [
        {"answer": ASK[call.provider](call, url), "address": default_address(call), "signed": sign_again(call, url)}
        for call in (Call(**{name: value or None for name, value in fields.items()}) for fields in work["calls"])
    ]
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
