"""What a whole sandbox costs: a real turn, memory, a peer's start, and many mounts and rules."""

import re
import subprocess
from pathlib import Path

import pytest

from airlock_support import rule, set_global_rules
from mocks import DONE
from support import PROGRAM, as_root, tool

TOKEN = "gho_" + "0" * 36


@pytest.mark.runtimes("docker", "bwrap")
def bench_whole_turn(box, network, install_agent, runtime, compare):
    install_agent()
    box.env["GH_TOKEN"] = TOKEN
    model = network.github().app.model
    unsandboxed = next(tool("agents").glob("node_modules/@github/copilot-linux-*/copilot"))

    def turn(run, *command):
        model.commands.append("echo hello > proof.txt")
        assert DONE in run(*command, "--yolo", "--model", "gpt-5-mini", "-p", "go").stdout

    compare(f"One Copilot turn with Airlock, {runtime}", ours=lambda: turn(box.launch, "--airlock"),
            beside={"no sandbox": lambda: turn(box.host, unsandboxed)}, rounds=15,
            at_most=1.2 if runtime == "docker" else 1.1)
    if runtime == "docker":
        compare("That turn in a running named sandbox, docker",
                ours=lambda: turn(box.launch, "--airlock", "--in", "work"),
                beside={"no sandbox": lambda: turn(box.host, unsandboxed)}, rounds=15, at_most=1.05)


def bench_whole_start_beside_a_peer(box, compare):
    srt = tool("peer") / "node_modules/.bin/srt"
    compare("Start and exit, bwrap --airlock",
            ours=lambda: box.launch("--airlock", "--exec", "true"),
            beside={"sandbox-runtime": lambda: box.host(srt, "true")}, at_most=0.05, rounds=9)


def proportional_megabytes(pid):
    """Read as root, since the guest and the proxy let nobody else look."""
    rollup = subprocess.check_output(as_root("cat", f"/proc/{pid}/smaps_rollup"), text=True)
    return int(re.search(r"^Pss: +(\d+)", rollup, re.MULTILINE)[1]) / 1000


@pytest.mark.runtimes("docker")
def bench_whole_memory(box, network, runtime, compare):
    origin = network.origin(lambda request: None)
    set_global_rules(box, rule(origin.name))
    script = f"curl -s https://{origin.name}/; echo done; read -r _"
    run = box.start(*box.flags, "--exec", "sh", "-c", script)
    run.expect("done")
    assert origin.requests
    ours = [path.parent.name for path in Path("/proc").glob("[0-9]*/comm")
            if path.read_text().strip() in (PROGRAM.name, "guest", "airlock-proxy")]
    assert len(ours) == 5
    total = sum(map(proportional_megabytes, ours))
    compare.figure("Client, monitor, guest, leader and proxy, PSS", total, "MB", at_most=16)


def bench_whole_ten_times_the_mounts_and_rules(box, compare):
    def start_with(mounts, rules):
        config = box.folder(box.home / f"config-{mounts}/copilot_here")
        folders = [box.folder(box.home / f"shared/{number}") for number in range(mounts)]
        box.write(config / "mounts.conf", "".join(f"{folder}\n" for folder in folders))
        box.write(config / "network.json", {
            "enabled": True, "allowed_rules": [rule(f"h{number}.test") for number in range(rules)]})
        return lambda: box.sh("true", env={"XDG_CONFIG_HOME": config.parent})

    compare("Start and exit, bwrap, 100 mounts and 1,000 rules", ours=start_with(100, 1000),
            beside={"10 mounts and 100 rules": start_with(10, 100)}, at_most=10)
