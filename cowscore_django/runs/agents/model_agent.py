"""
The built-in agent: a model with tools. It runs in a process of its own, and writes each step to the transcript:

    {"kind": "usage", "input_tokens", "output_tokens"}     {"kind": "search", "query", "results": ["GET /path/"]}
    {"kind": "message" or "refusal" or "note", "text"}     {"kind": "request", "label", "method", "path", "status"}
    {"kind": "bad_call", "tool", "arguments", "text"}      {"kind": "tool", "label", "tool", "arguments", "status"}
"""

import json
import re
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import openai

from cowscore_django.runs.agents import mcp_servers
from cowscore_django.runs.agents.openapi_tools import OpenApiTools
from cowscore_django.runs.agents.tools import BadCall, ModelFailure, Note, ProviderFault, Tools
from cowscore_django.spelling import nearest

RETRIES = 6
_RESULT_CHARACTERS = 16_000
_REPEATED = "\n[You have just made this same call, with the same result. Do something else, or give your answer.]"
# As OpenAI, vLLM, llama.cpp and Anthropic word it.
_OVERFLOW = re.compile(
    r"context_length_exceeded|maximum context length|maximum model length|exceed\w* (the )?(available )?context"
    r"|exceed_context_size|context (window|size) (has been |is )?exceed|prompt is too long",
    re.IGNORECASE,
)
# A provider that gives the model's reasoning may insist on getting it back.
_REASONING = ("reasoning_content", "reasoning", "reasoning_details")


class ModelAgent:
    def __init__(self, options: dict[str, Any], base_url: str, note: Note) -> None:
        self._options, self._base_url, self._note = options, base_url, note
        self._calls = 0
        self._previous: tuple[str, ...] = ()  # the last call, with its result

    def solve(self, prompt: str, api_key: str) -> str:
        client = openai.OpenAI(api_key=api_key, base_url=self._options["model_url"] or None, max_retries=RETRIES)
        with self._tools() as tools:
            return self._converse(client, tools, prompt)

    def _tools(self) -> AbstractContextManager[Tools]:
        if not (server := self._options.get("mcp")):
            return nullcontext(OpenApiTools(self._options["schema"], self._base_url, self._note))
        from cowscore_django.runs.agents.mcp_tools import connect

        return connect(server, self._options["mcp_env"], self._base_url, self._note)

    def _converse(self, client: openai.OpenAI, tools: Tools, prompt: str) -> str:
        messages: list[Any] = [
            {"role": "system", "content": self._options["system_prompt"] or tools.system_prompt},
            {"role": "user", "content": prompt},
        ]
        while True:
            reply = self._ask(client, messages, tools)
            if not reply.tool_calls:
                return str(reply.content or reply.refusal or "")
            calls = [
                _tool_call_for_history(call, f"call_{self._calls + place}")
                for place, call in enumerate(reply.tool_calls)
            ]
            reasoning = {name: value for name in _REASONING if (value := getattr(reply, name, None)) is not None}
            messages.append({"role": "assistant", "content": reply.content, "tool_calls": calls, **reasoning})
            for call in calls:
                if self._calls >= self._options["max_calls"]:
                    self._note({"kind": "note", "text": f"Stopped at the limit of {self._calls} tool calls."})
                    return ""
                self._calls += 1
                asked, result = tuple(call["function"].values()), self._call(tools, call["function"])
                is_repeat, self._previous = self._previous == (*asked, result), (*asked, result)
                result += _REPEATED * is_repeat
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    def _ask(self, client: openai.OpenAI, messages: list[Any], tools: Tools) -> Any:
        try:
            completion = client.chat.completions.create(
                model=self._options["model"],
                messages=messages,
                tools=tools.definitions,
                extra_body=self._options.get("extra"),
            )
        except (openai.APIError, json.JSONDecodeError) as error:
            if _OVERFLOW.search(f"{getattr(error, 'code', '')} {error}"):
                said = f"The conversation outgrew the model's context, after {self._calls} tool calls"
                raise ModelFailure(f"{said}: {str(error)[:300]}") from error
            raise ProviderFault(f"The model could not be asked: {error}") from error
        if not getattr(completion, "choices", None) or completion.choices[0].message is None:
            raise ProviderFault("The model's address answered, but not with a chat completion.")
        if usage := completion.usage:
            self._note({"kind": "usage", "input_tokens": usage.prompt_tokens, "output_tokens": usage.completion_tokens})
        choice = completion.choices[0]
        if choice.message.content:
            self._note({"kind": "message", "text": choice.message.content})
        if choice.message.refusal or choice.finish_reason == "content_filter":
            self._note(
                {"kind": "refusal", "text": choice.message.refusal or "The provider's filter stopped the reply."}
            )
        if choice.finish_reason == "length":
            raise ModelFailure("The model's reply was cut off at its length limit (finish_reason: length).")
        return choice.message

    def _call(self, tools: Tools, function: dict[str, str]) -> str:
        name, text = function["name"], function["arguments"]
        known = [each["function"]["name"] for each in tools.definitions]
        try:
            if name not in known:
                hint = f"Use {' or '.join(known)}." if len(known) < 3 else nearest(name, known)
                raise BadCall(f"There is no such tool. {hint}".strip())
            if not isinstance(arguments := json.loads(text or "{}"), dict):
                raise BadCall("The arguments must be a JSON object.")
            result = tools.call(name, arguments, self._calls)
        except (BadCall, ValueError) as error:
            problem = f"The arguments are not JSON: {error}" if isinstance(error, json.JSONDecodeError) else str(error)
            if self._options.get("mcp"):  # the report counts it for the tool
                self._note(mcp_servers.call_step("", tools.name_of(name), text, problem))
            else:
                self._note({"kind": "bad_call", "tool": name, "arguments": text, "text": problem})
            # Some servers refuse a history that holds arguments which they cannot parse.
            function["arguments"] = "{}"
            return f"Error: {problem}"
        cut = len(result) - _RESULT_CHARACTERS
        return result if cut <= 0 else f"{result[:_RESULT_CHARACTERS]}\n[{cut} more characters: ask for less]"


def _tool_call_for_history(call: Any, spare_id: str) -> dict[str, Any]:
    """
    The tool call in the form that the next request must repeat. Some OpenAI-compatible servers leave out the id or the
    arguments, which are filled in here; others add keys of their own, which are kept.
    """
    raw = call.to_dict(warnings=False)
    function = raw.get("function") or {}
    arguments = function.get("arguments")
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    parts = {"name": str(function.get("name") or "unnamed"), "arguments": text}
    return {**raw, "id": raw.get("id") or spare_id, "type": "function", "function": parts}
