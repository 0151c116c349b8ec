"""What every runtime promises, whichever it is."""

import os

import pytest

from mocks.server import Response
from support import as_root, wait_until

# Prints what a connection to HOST PORT gave, with nothing but bash.
FETCH = """
fetch() {
  bash -c 'exec 3<>/dev/tcp/$0/$1 && printf "GET / HTTP/1.0\\r\\n\\r\\n" >&3 &&
           tail -n 1 <&3' "$@" 2>/dev/null || printf unreachable
  echo
}
"""

AWAIT_COVER = """
echo up
read go
until grep -q 'project/.env ro' /proc/self/mountinfo; do sleep 0.05; done
echo "[$(cat .env 2>/dev/null)]"
echo mine > .env || rm .env || echo untouchable
"""


def test_the_command_has_the_users_ids_and_no_privilege_and_nothing_of_the_hosts(box, runtime):
    secret = box.write(box.home / "secret", "mine")
    result = box.sh(f"""
        echo $(id -u) $(id -g)
        grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status | tr -s '\\t\\n' ' '; echo
        echo "[$HOST_ONLY]"
        cat {secret} 2>/dev/null || echo no secret
        test -e /proc/{os.getpid()}/cmdline && grep -c pytest /proc/{os.getpid()}/cmdline
        touch /usr/new 2>/dev/null || echo no system
        touch /tmp/new ~/new new && echo own folders
        echo complaint >&2; exit 7""", "--offline", env={"HOST_ONLY": "leak"}, status=7)
    none = "0" * 16
    assert result.stdout.splitlines() == [
        f"{os.getuid()} {os.getgid()}",
        f"CapInh: {none} CapPrm: {none} CapEff: {none} CapBnd: {none} CapAmb: {none} "
        "NoNewPrivs: 1 Seccomp: 2 ",
        "[]", "no secret", "no system", "own folders"]
    assert result.stderr.endswith("complaint\n")


@pytest.fixture
def bind(box):
    """Mounts where the engines see it too, which box.bind() does not."""
    targets = []

    def mount(source, target):
        box.host(*as_root("mount", "--bind", box.folder(source), box.folder(target)))
        targets.append(box.project / target)
    yield mount
    box.host(*as_root("umount", "--lazy", *targets))


def test_odd_names_mount_and_read_only_reaches_the_mounts_below(box, runtime, bind):
    odd = ['a,readonly=false', 'say "hi"', "k=v", "space after "]
    for name in odd:
        box.write(box.home / "data" / name / "file", f"{name}|")
        bind(box.home / "data" / name, box.home / "shelf" / name)
    bind(box.home / "scratch", "below")
    result = box.sh("""
        for folder in ~/shelf/*; do cat "$folder/file"; touch "$folder/new" 2>/dev/null; done
        touch below/new""", "--offline", "--mount", box.home / "shelf")
    assert sorted(result.stdout.split("|")[:-1]) == sorted(odd)
    assert not list(box.home.glob("data/*/new"))
    assert (box.home / "scratch/new").exists()


def test_an_open_network_leads_out_but_not_to_the_hosts_loopback(box, runtime, network):
    remote = network.serve(lambda _: Response(body="remote"), address=network.address())
    local = network.serve(lambda _: Response(body="local"))
    # The last two are the addresses that slirp4netns gives the host and its resolver.
    script = FETCH + f"""
        fetch {remote.address} {remote.port}
        for address in 127.0.0.1 {'' if runtime == 'docker' else '10.0.2.2 10.0.2.3'}; do
          fetch $address {local.port}
        done | sort -u"""
    assert box.sh(script).stdout.split() == ["remote", "unreachable"]
    assert box.sh(script, "--offline").stdout.split() == ["unreachable"] * 2
    assert (len(remote.requests), local.requests) == (1, [])


def test_a_file_that_the_host_replaces_is_covered_again_and_the_work_goes_on(box, runtime):
    box.write(".env", "old secret")
    process = box.start(*box.flags, "--offline", "--mount-deny", ".env", "--exec", "sh", "-c",
                        AWAIT_COVER)
    process.expect("up")
    box.write("next", "new secret").rename(box.project / ".env")
    process.send("\n")
    assert process.wait().stdout.splitlines() == ["up", "[]", "untouchable"]
    assert box.read(".env") == "new secret"


def test_roots_sandbox_is_covered_again_too(box):
    box.write(".env", "old secret")
    box.write("next", "new secret")
    box.become_root()
    process = box.start(*box.flags, "--offline", "--mount-deny", ".env", "--exec", "sh", "-c",
                        AWAIT_COVER)
    process.expect("up")
    box.host("mv", "next", ".env")
    process.send("\n")
    assert process.wait().stdout.splitlines() == ["up", "[]", "untouchable"]


def states_of(marker):
    states = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/cmdline") as words, open(f"/proc/{pid}/stat") as stat:
                if words.read().startswith(marker):
                    states.append(stat.read().rpartition(") ")[2][0])
        except OSError:
            pass
    return states


@pytest.mark.runtimes("bwrap", "docker")
def test_a_link_in_place_of_a_covered_file_is_not_followed_and_the_sandbox_ends(box, runtime):
    box.write(".env", "secret")
    box.write("other", "other")
    marker = f"idle-{box.root.name}"
    process = box.start(*box.flags, "--offline", "--mount-deny", ".env", "--exec", "bash", "-c",
                        f"(setsid bash -c 'exec -a {marker} sleep 999' &); exec -a {marker} cat")
    wait_until(lambda: states_of(marker) == ["S", "S"], "the sandbox's processes")
    (box.project / "link").symlink_to("other")
    (box.project / "link").rename(box.project / ".env")
    assert "symbolic link" in process.wait(status=125).stderr
    wait_until(lambda: not states_of(marker), "the sandbox's end")
