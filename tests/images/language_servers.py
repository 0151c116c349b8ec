"""Inside a built image: starts each language server that it declares, and has it initialise."""

import json
import signal
import subprocess
import tempfile
from pathlib import Path

PATIENCE = 600


def read_message(stream):
    length = None
    while (line := stream.readline()).strip():
        name, _, value = line.partition(b":")
        length = int(value) if name.lower() == b"content-length" else length
    assert length, "the server ended without an answer"
    return json.loads(stream.read(length))


def capabilities_of(server, folder):
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
        "processId": None, "rootUri": Path(folder).as_uri(), "capabilities": {}}}).encode()
    with subprocess.Popen([server["command"], *server["args"]], cwd=folder,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(request), request))
            process.stdin.flush()
            while "method" in (message := read_message(process.stdout)):
                pass
            assert "result" in message, message
            return message["result"]["capabilities"]
        finally:
            process.kill()


def main():
    fragments = sorted(Path("/etc/copilot/lsp-config.d").glob("*.json"))
    assert fragments, "the image declares no language server"
    for fragment in fragments:
        for name, server in json.loads(fragment.read_text())["lspServers"].items():
            signal.alarm(PATIENCE)
            assert capabilities_of(server, tempfile.mkdtemp())["definitionProvider"], name
            print(f"ok: the {name} language server")


if __name__ == "__main__":
    main()
