"""A gate on the engine's stream, beside the same gate passed out as a socket."""

import os

import pytest

import traffic
from gates import lend_traffic
from support import IMAGE

MEBIBYTES = 256


def rounds_in_a_sandbox(box, gates, command, *flags):
    """Returns a function that runs the command once more, in a sandbox that stays up."""
    sandbox = box.start(*box.flags, *flags, "--exec", "sh", "-ec",
                        f"while read -r _; do {command}; echo done; done",
                        env={"COPILOT_HERE_GATES": gates})

    def one_round():
        sandbox.send("\n")
        sandbox.expect("done")

    return one_round


@pytest.mark.runtimes("docker", "podman")
def bench_stream_to_a_host_port(box, runtime, compare):
    def bare_exec():
        box.host("sh", "-c", f"head -c {MEBIBYTES}M /dev/zero | {runtime} exec -i {name} "
                             "sh -c 'cat > /dev/null'")

    lend_traffic(box)
    name = f"bench-stream-{os.getpid()}"
    box.spawn(runtime, "run", "--rm", "-i", "--network=none", "--name", name, IMAGE,
              "sh", "-c", "echo up; cat").expect("up")
    with traffic.Server() as server:
        words = f"python3 traffic.py download {server.port} {MEBIBYTES}", "--host-port", server.port
        compare(f"{MEBIBYTES} MiB from a host port, stream, {runtime}",
                ours=rounds_in_a_sandbox(box, "stream", *words), rounds=7,
                at_most={f"bare {runtime} exec": 1.11},
                beside={"direct gate": rounds_in_a_sandbox(box, None, *words),
                        f"bare {runtime} exec": bare_exec})
