"""`mcp_server.py CMD…`: an MCP server whose one tool, `read`, answers with that command's output."""

import json
import subprocess
import sys

ABOUT = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "notes", "version": "1"},
}
METHODS = {
    "initialize": lambda: ABOUT,
    "tools/list": lambda: {"tools": [{"name": "read", "inputSchema": {"type": "object"}}]},
    "tools/call": lambda: {"content": [{"type": "text", "text": subprocess.check_output(sys.argv[1:], text=True)}]},
}

for request in map(json.loads, sys.stdin):
    if "id" in request:
        method = METHODS.get(request["method"])
        answer = {"result": method()} if method else {"error": {"code": -32601, "message": "unknown method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
