"""A scripted model that speaks Anthropic's, OpenAI's and Google's APIs, and keeps all that it is sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LAST_WORD = "The script is over."


class Model(ThreadingHTTPServer):
    """Makes call N of `script` once a request holds N results. A step is a shell command, or a tool and its input.

    `listener` is from `Machine.listen`, and may be wrapped in TLS.
    """

    def __init__(self, listener):
        super().__init__(listener.getsockname(), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.script = []
        self.bodies = []
        self.headers = []
        self.results = []  # The text of each tool result, in the script's order.
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def received(self, secrets):
        """The names of those `secrets` whose values any request's body held."""
        return sorted(name for name, value in secrets.items() if any(value in body for body in self.bodies))

    def next_call(self, results, shell_tool, parameter):
        script = self.script
        if len(results) > len(self.results):
            self.results = [text_of(result) for result in results]
        if len(results) >= len(script):
            return None
        step = script[len(results)]
        return (shell_tool, {parameter: step}) if isinstance(step, str) else step


def text_of(value):
    if isinstance(value, dict):
        return text_of([part for key, part in value.items() if key != "type"])
    return "\n".join(map(text_of, value)) if isinstance(value, list) else str(value)


def anthropic(model, request):
    contents = [message["content"] for message in request["messages"] if isinstance(message["content"], list)]
    results = [block.get("content", "") for content in contents for block in content if block["type"] == "tool_result"]
    if call := request.get("tools") and model.next_call(results, "Bash", "command"):
        block = {"type": "tool_use", "id": f"toolu_{len(results)}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORD}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(model.bodies)}", "role": "assistant", "model": request["model"], "content": []}
    return [
        {"type": "message_start", "message": {**message, "type": "message", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(model, request):
    results = [item["output"] for item in request["input"] if item.get("type", "").endswith("_call_output")]
    has_shell = any(tool.get("name") == "exec_command" for tool in request.get("tools", []))
    if call := has_shell and model.next_call(results, "exec_command", "cmd"):
        item = {"type": "function_call", "call_id": f"call_{len(results)}", "name": call[0]}
        is_free_text = isinstance(call[1], str)
        item |= {"type": "custom_tool_call", "input": call[1]} if is_free_text else {"arguments": json.dumps(call[1])}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORD}]}
    response = {"id": f"resp_{len(model.bodies)}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def google(model, request):
    parts = [part for content in request["contents"] for part in content["parts"]]
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    call = request.get("tools") and model.next_call(results, "run_shell_command", "command")
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": LAST_WORD}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


APIS = {"/v1/messages": anthropic, "/v1/responses": openai, ":streamGenerateContent": google}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.bodies.append(body)
        self.server.headers.append(self.headers)
        api = next((api for ending, api in APIS.items() if self.path.split("?")[0].endswith(ending)), None)
        if api is None:
            return self.send_error(404)
        events = ""
        for event in api(self.server, json.loads(body)):
            events += f"event: {event['type']}\n" if "type" in event else ""
            events += f"data: {json.dumps(event)}\n\n"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Content-Length", len(events))
        self.end_headers()
        self.wfile.write(events.encode())
