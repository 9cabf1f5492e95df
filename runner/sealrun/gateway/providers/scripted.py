"""A provider that answers by a script's rules, from the request alone."""

import asyncio
import hashlib
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from pydantic import JsonValue

from sealrun.base.json_values import load
from sealrun.evidence.capture import Usage
from sealrun.gateway.providers.interface import BrokenOffError, ProviderRequest, ProviderResponse, chunks_of
from sealrun.gateway.providers.script_rules import choose, explain, view_of
from sealrun.gateway.providers.script_tools import ANSWER_TOOL, NoToolError, tool_use
from sealrun.study.manifest.script import Rule, Script, fill
from sealrun.wire.exchange import OWN_CODE
from sealrun.wire.messages import Draft, Request, ToolCall
from sealrun.wire.usage import estimated_tokens

_MARK = {"x-sealrun-provider": "scripted", "content-type": "application/json"}


class ScriptedProvider:
    def __init__(self, script: Script) -> None:
        self._script = script

    @asynccontextmanager
    async def ask(self, question: ProviderRequest) -> AsyncIterator[ProviderResponse]:
        view = view_of(question.request)
        if (chosen := choose(self._script, view)) is None:
            yield _error(question, _MARK, 400, f"{OWN_CODE}no_rule", explain(self._script, view))
            return
        number, rule, groups = chosen
        await asyncio.sleep(rule.delay_seconds)
        yield _answer(question, number, rule, groups)


def _error(
    question: ProviderRequest, headers: dict[str, str], status: int, code: str, message: str
) -> ProviderResponse:
    return ProviderResponse(status, headers, chunks_of(question.format.render_error(status, code, message)))


def _answer(
    question: ProviderRequest, number: int, rule: Rule, groups: Mapping[str, str]
) -> ProviderResponse:
    headers = _MARK | {"x-sealrun-rule": str(number)}
    if failure := rule.fail:
        if failure.retry_after is not None:
            headers["retry-after"] = str(failure.retry_after)
        code = failure.code or "scripted_failure"
        return _error(question, headers, failure.status, code, fill(failure.message, groups))
    try:
        pieces = question.format.render(_draft(question.request, rule, groups), question.request)
    except NoToolError as error:
        message = f"Rule {rule.name or number} of the script cannot be followed: {error}"
        return _error(question, headers, 400, f"{OWN_CODE}no_tool", message)
    if question.request.stream:
        headers["content-type"] = "text/event-stream"
    if rule.cut:
        sent = pieces[:-1] or [pieces[0][: len(pieces[0]) // 2]]
        return ProviderResponse(
            200, headers, chunks_of(*sent, then=BrokenOffError("The script cut this response."))
        )
    return ProviderResponse(200, headers, chunks_of(b"".join(pieces)))


def _draft(request: Request, rule: Rule, groups: Mapping[str, str]) -> Draft:
    uses = []
    if rule.run or rule.write:
        files = {fill(path, groups): fill(text, groups) for path, text in rule.write.items()}
        uses.append(tool_use(request, rule.run and fill(rule.run, groups), files))
    uses += [(fill(tool.name, groups), _as_text(tool.arguments, groups)) for tool in rule.tool]
    text, commentary, reasoning = (
        None if words is None else _as_text(words, groups)
        for words in (rule.say, rule.commentary, rule.reasoning)
    )
    if text is not None and ANSWER_TOOL in request.tools and load(text.encode()) is not None:
        uses, text = [(ANSWER_TOOL, text)], None
    # Ids differ within a conversation, and leave out what changes from run to run, such as timings.
    seed = [len(request.messages), text, commentary, reasoning, uses]
    name = hashlib.sha256(json.dumps(seed).encode()).hexdigest()[:24]
    calls = tuple(
        ToolCall(id=f"call_{name}{i}", name=tool, arguments=arguments, free_text=tool in request.text_tools)
        for i, (tool, arguments) in enumerate(uses)
    )
    if rule.usage:
        usage = Usage(**rule.usage.model_dump())
    else:
        usage = Usage(
            input=estimated_tokens(*(message.text for message in request.messages)),
            cached_input=0,
            output=estimated_tokens(text, commentary, reasoning, *(call.arguments for call in calls)),
            reasoning=estimated_tokens(reasoning),
        )
    return Draft(
        id=name, usage=usage, text=text, commentary=commentary, reasoning=reasoning, tool_calls=calls
    )


def _as_text(value: JsonValue, groups: Mapping[str, str]) -> str:
    filled = _filled(value, groups)
    return filled if isinstance(filled, str) else json.dumps(filled, ensure_ascii=False)


def _filled(value: JsonValue, groups: Mapping[str, str]) -> JsonValue:
    if isinstance(value, dict):
        return {fill(key, groups): _filled(part, groups) for key, part in value.items()}
    if isinstance(value, list):
        return [_filled(part, groups) for part in value]
    return fill(value, groups) if isinstance(value, str) else value
