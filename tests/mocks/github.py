"""GitHub's API and Copilot's, as far as the launcher and the Copilot CLI use them."""

from .model import Model
from .server import Response, json_response

# A model for each API dialect, so that --model chooses which one a test exercises.
MODELS = {
    "gpt-5-mini": ("OpenAI", "/chat/completions"),
    "claude-sonnet-4.6": ("Anthropic", "/v1/messages"),
    "gpt-5.4": ("OpenAI", "/responses"),
}


class GitHub:
    """An app for Server that answers for all of `hosts`.

    It accepts any credential, or only `token` if that is set. With `scopes` None it reports none,
    as for a fine-grained token. With `websocket`, gpt-5.4 is offered over one. `tenant` is a name
    such as acme.ghe.com.
    """

    def __init__(self, model=None, token=None, scopes=("copilot", "read:packages"),
                 websocket=False, plan="individual", tenant=None):
        self.model = model or Model()
        self.token, self.scopes, self.websocket, self.plan = token, scopes, websocket, plan
        self.api_host = f"api.{tenant or 'github.com'}"
        self.copilot_host = f"copilot-api.{tenant}" if tenant else f"api.{plan}.githubcopilot.com"
        self.telemetry_host = f"telemetry.{plan}.githubcopilot.com"
        self.hosts = [self.api_host, self.copilot_host, "api.githubcopilot.com",
                      self.telemetry_host]

    def __call__(self, request):
        if request.host == self.telemetry_host:
            return json_response({"itemsReceived": 1, "itemsAccepted": 1, "errors": []})
        if self.token and request.headers.get("Authorization", "").split()[1:] != [self.token]:
            return json_response({"message": "Bad credentials"}, 401)
        return self._api(request) if request.host == self.api_host else self._copilot(request)

    def _api(self, request):
        user = {"login": "octocat", "id": 1}
        replies = {
            "/": {},
            "/user": user,
            "/graphql": {"data": {"viewer": user}},
            "/copilot_internal/user": {
                **user, "copilot_plan": self.plan, "access_type_sku": "monthly_subscriber",
                "chat_enabled": True, "is_mcp_enabled": True, "analytics_tracking_id": "0" * 32,
                "endpoints": {"api": f"https://{self.copilot_host}",
                              "telemetry": f"https://{self.telemetry_host}"}},
        }
        if request.path not in replies:
            return None
        headers = {} if self.scopes is None else {"X-OAuth-Scopes": ", ".join(self.scopes)}
        return json_response(replies[request.path], headers=headers)

    def _copilot(self, request):
        if request.path == "/models":
            return json_response({"object": "list", "data": list(map(self._describe, MODELS))})
        if request.path.startswith("/mcp"):
            return _mcp_without_tools(request.json)
        if request.wants_websocket and not self.websocket:
            return json_response({"message": "No WebSocket here"}, 403)
        return self.model(request)

    def _describe(self, name):
        vendor, endpoint = MODELS[name]
        sockets = ["ws:/responses"] if self.websocket and endpoint == "/responses" else []
        return {
            "object": "model", "id": name, "name": name, "version": name, "vendor": vendor,
            "preview": False, "model_picker_enabled": True, "policy": {"state": "enabled"},
            "billing": {"is_premium": False, "multiplier": 1},
            "supported_endpoints": [endpoint, *sockets],
            "capabilities": {
                "object": "model_capabilities", "type": "chat", "family": name,
                "tokenizer": "o200k_base",
                "supports": {"streaming": True, "tool_calls": True, "parallel_tool_calls": True},
                "limits": {"max_context_window_tokens": 200_000, "max_prompt_tokens": 128_000,
                           "max_output_tokens": 64_000}}}


def _mcp_without_tools(message):
    if not isinstance(message, dict):
        return Response(405)
    if "id" not in message:  # a notification
        return Response(202)
    if message.get("method") == "initialize":
        outcome = {"result": {"protocolVersion": message["params"]["protocolVersion"],
                              "capabilities": {"tools": {}},
                              "serverInfo": {"name": "mock", "version": "1"}}}
    elif message.get("method") == "tools/list":
        outcome = {"result": {"tools": []}}
    else:
        outcome = {"error": {"code": -32601, "message": "Method not found"}}
    return json_response({"jsonrpc": "2.0", "id": message["id"], **outcome})
