"""Start and exit, beside the runtime's own bare command."""

import os

import pytest

from support import IMAGE, tool

USER = f"--user={os.getuid()}:{os.getgid()}"
BARE = {
    "docker": ["docker", "run", "--rm", USER, IMAGE, "true"],
    "podman": ["podman", "run", "--rm", "--userns=keep-id", USER, IMAGE, "true"],
    "bwrap": ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev",
              "true"],
}


def compare_start(box, compare, flags, at_most, rounds):
    bare = BARE[box.runtime]
    beside = {f"bare {bare[0]}": lambda: box.host(*bare)}
    released = tool("first-release") / "prefix/bin/copilot_here"
    if released.exists():
        beside["the first release"] = lambda: box.host(released, *box.flags, *flags, "--exec",
                                                       "true")
    compare(" ".join([f"Start and exit, {box.runtime}", *flags]),
            ours=lambda: box.launch(*flags, "--exec", "true"),
            beside=beside, at_most=at_most, rounds=rounds)


@pytest.mark.runtimes("docker", "podman")
@pytest.mark.parametrize("flags", [[], ["--airlock"]], ids=["open", "airlock"])
def bench_start_on_an_engine(box, runtime, compare, flags):
    compare_start(box, compare, flags, rounds=31,
                  at_most=1.0 if flags and runtime == "docker" else 1.05)


@pytest.mark.parametrize("flags, at_most", [(["--offline"], 3), ([], 4), (["--airlock"], None)],
                         ids=["offline", "open", "airlock"])
def bench_start_on_bubblewrap(box, compare, flags, at_most):
    compare_start(box, compare, flags, at_most, rounds=51)
