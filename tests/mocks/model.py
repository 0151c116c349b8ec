"""A scripted model that speaks OpenAI's two APIs, Anthropic's and Gemini's."""

import json
import uuid
from typing import NamedTuple

from .server import Response, json_response

DONE = "MOCK_DONE"

# Each agent's shell tool: the argument that holds the command, and the others that it requires.
SHELL_TOOLS = {
    "bash": ("command", {"description": "scripted step"}),  # Copilot, opencode
    "Bash": ("command", {"description": "scripted step"}),  # Claude Code
    "exec_command": ("cmd", {}),  # Codex
    "shell_command": ("command", {}),  # Codex
    "run_shell_command": ("command", {}),  # Gemini CLI
}

# Gemini CLI first asks, in JSON, which model should take the prompt.
GEMINI_ROUTING = {"complexity_reasoning": "scripted", "complexity_score": 1,
                  "reasoning": "scripted", "model_choice": "flash"}


class Call(NamedTuple):
    id: str
    tool: str
    arguments: dict


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _event_stream(events, named=False, end=""):
    lines = [(f"event: {event['type']}\n" if named else "") + f"data: {json.dumps(event)}\n\n"
             for event in events]
    return Response(200, "".join(lines) + end, {"Content-Type": "text/event-stream"})


class Model:
    """Has the agent run each of `commands` in its shell, one a turn, and then says `answer`.

    Each command is handed out once; append to `commands` for a further run. `results` collects the
    tool output that the agent sent back, as text.
    """

    def __init__(self, *commands, answer=DONE):
        self.commands = list(commands)
        self.answer = answer
        self.results = []
        self._awaited = False

    def __call__(self, request):
        if request.wants_websocket and request.path.endswith("/responses"):
            return Response(on_message=lambda message: map(
                json.dumps, self._response_events(message.json)))
        body = request.json
        if not isinstance(body, dict):
            return None
        dialects = {"/chat/completions": self._chat, "/responses": self._responses,
                    "/v1/messages": self._messages, ":generateContent": self._gemini,
                    ":streamGenerateContent": lambda body: self._gemini(body, stream=True)}
        for ending, dialect in dialects.items():
            if request.path.endswith(ending):
                return dialect(body)
        return None

    def _next_call(self, tools, results):
        """Takes the last command's result, and returns the next Call or None."""
        if self._awaited and results:
            last = results[-1]
            self.results.append(last if isinstance(last, str) else json.dumps(last))
            self._awaited = False
        # Side requests, such as for a title, offer no shell.
        tool = next((name for name in tools if name in SHELL_TOOLS), None)
        if not tool or not self.commands:
            return None
        self._awaited = True
        key, others = SHELL_TOOLS[tool]
        return Call(_new_id("call"), tool, {key: self.commands.pop(0), **others})

    def _chat(self, body):
        call = self._next_call(
            [tool.get("function", {}).get("name") for tool in body.get("tools") or []],
            [message["content"] for message in body["messages"] if message["role"] == "tool"])
        message = {"role": "assistant", "content": None if call else self.answer}
        if call:
            function = {"name": call.tool, "arguments": json.dumps(call.arguments)}
            message["tool_calls"] = [
                {"index": 0, "id": call.id, "type": "function", "function": function}]
        reply_id = _new_id("chatcmpl")

        def reply(kind, **choice):
            return {"id": reply_id, "object": kind, "created": 1, "model": body.get("model"),
                    "choices": [{"index": 0, **choice}],
                    "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}}

        reason = "tool_calls" if call else "stop"
        if not body.get("stream"):
            return json_response(reply("chat.completion", message=message, finish_reason=reason))
        return _event_stream([reply("chat.completion.chunk", delta=message, finish_reason=None),
                              reply("chat.completion.chunk", delta={}, finish_reason=reason)],
                             end="data: [DONE]\n\n")

    def _response_item(self, body):
        inputs = body["input"] if isinstance(body.get("input"), list) else []
        # Codex warms a WebSocket up with a request whose answer it throws away.
        tools = (body.get("tools") or []) if body.get("generate", True) else []
        call = self._next_call(
            [tool.get("name") for tool in tools],
            [item["output"] for item in inputs if item.get("type") == "function_call_output"])
        if call:
            return {"type": "function_call", "id": _new_id("fc"), "status": "completed",
                    "call_id": call.id, "name": call.tool, "arguments": json.dumps(call.arguments)}
        return {"type": "message", "id": _new_id("msg"), "status": "completed", "role": "assistant",
                "content": [{"type": "output_text", "text": self.answer, "annotations": []}]}

    def _response_events(self, body):
        item = self._response_item(body)
        response = {"id": _new_id("resp"), "object": "response", "created_at": 1,
                    "model": body.get("model"), "status": "in_progress", "output": []}
        usage = {"input_tokens": 1, "input_tokens_details": {"cached_tokens": 0},
                 "output_tokens": 1, "output_tokens_details": {"reasoning_tokens": 0},
                 "total_tokens": 2}
        events = [("created", {"response": response})]
        if item["type"] == "message":
            events += [("output_item.added", {"output_index": 0, "item": {**item, "content": []}}),
                       ("output_text.delta", {"output_index": 0, "content_index": 0,
                                              "item_id": item["id"], "delta": self.answer})]
        else:
            events += [("output_item.added", {"output_index": 0, "item": item})]
        events += [("output_item.done", {"output_index": 0, "item": item}),
                   ("completed", {"response": {**response, "status": "completed",
                                               "output": [item], "usage": usage}})]
        return [{"type": f"response.{kind}", "sequence_number": number, **fields}
                for number, (kind, fields) in enumerate(events)]

    def _responses(self, body):
        events = self._response_events(body)
        if body.get("stream"):
            return _event_stream(events, named=True)
        return json_response(events[-1]["response"])

    def _messages(self, body):
        blocks = [block for message in body["messages"] if isinstance(message["content"], list)
                  for block in message["content"]]
        call = self._next_call(
            [tool.get("name") for tool in body.get("tools") or []],
            [block.get("content") for block in blocks if block.get("type") == "tool_result"])
        if call:
            start = {"type": "tool_use", "id": call.id, "name": call.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
            block, reason = {**start, "input": call.arguments}, "tool_use"
        else:
            start = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": self.answer}
            block, reason = {**start, "text": self.answer}, "end_turn"
        message = {"id": _new_id("msg"), "type": "message", "role": "assistant",
                   "model": body.get("model"), "content": [], "stop_reason": None,
                   "usage": {"input_tokens": 1, "output_tokens": 1}}
        if not body.get("stream"):
            return json_response({**message, "content": [block], "stop_reason": reason})
        return _event_stream(named=True, events=[
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": start},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason},
             "usage": {"output_tokens": 1}},
            {"type": "message_stop"}])

    def _gemini_part(self, body):
        if body.get("generationConfig", {}).get("responseMimeType") == "application/json":
            return {"text": json.dumps(GEMINI_ROUTING)}
        parts = [part for content in body["contents"] for part in content["parts"]]
        call = self._next_call(
            [function["name"] for tool in body.get("tools") or []
             for function in tool.get("functionDeclarations", [])],
            [part["functionResponse"] for part in parts if "functionResponse" in part])
        if call:
            return {"functionCall": {"name": call.tool, "args": call.arguments}}
        return {"text": self.answer}

    def _gemini(self, body, stream=False):
        content = {"role": "model", "parts": [self._gemini_part(body)]}
        reply = {"candidates": [{"content": content, "finishReason": "STOP"}],
                 "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1,
                                   "totalTokenCount": 2}}
        return _event_stream([reply]) if stream else json_response(reply)
