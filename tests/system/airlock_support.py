"""What Airlock's tests share: rules, origins, and a sandbox that runs one command after another."""

import json
import shlex
import uuid

from mocks import json_response

NETWORK_FILE = ".copilot_here/network.json"


def rule(host, *paths, **fields):
    return {"host": host, "allowed_paths": list(paths or ["/*"]), **fields}


def rules(*allowed, **fields):
    return {"enabled": True, "allowed_rules": list(allowed), **fields}


def set_global_rules(box, *allowed, **fields):
    box.write(box.config / "network.json", rules(*allowed, **fields))


def traffic(box):
    return [json.loads(line) for line in box.read(".copilot_here/logs/traffic.jsonl").splitlines()]


def echo(request):
    return json_response({"target": request.target, "length": len(request.body)})


class Shell:
    """A running sandbox."""

    def __init__(self, box, *flags, **options):
        self.process = box.start(*box.flags, *flags, "--exec", "sh", **options)
        self("true")

    def __call__(self, script):
        """Runs a script to its end, and returns both of its outputs."""
        mark = uuid.uuid4().hex
        self.process.send(f"( {script}\n) </dev/null 2>&1; echo {mark}\n")
        return self.process.expect(f"(?s)(.*?){mark}\n")[1]

    def curl(self, *arguments):
        """Returns the status, which is 0 if there was no answer, and the body."""
        command = ["curl", "-sS", "--path-as-is", "-w", "\n%{http_code}", *arguments]
        body, _, status = self(shlex.join(command)).rpartition("\n")
        return int(status), body

    def status(self, *arguments):
        return self.curl(*arguments)[0]

    def python(self, program, *arguments):
        return self(shlex.join(["python3", "-c", program, *map(str, arguments)]))

    def close(self):
        self.process.close_input()
        return self.process.wait()
