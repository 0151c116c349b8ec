"""Runtimes with a kernel of their own: gVisor, Docker with runsc, and a virtual machine.

An emulated boot is slow, so CI makes one. `make check-kernels` runs the tests marked `slow` too.
"""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import test_airlock_secrets
import test_git_protection
import test_guest
import test_hidden
import test_run
import traffic
from gates import check_both_directions
from mocks import DONE
from mocks.server import Response
from support import IMAGE, need_runtime, wait_until
from support.host import PLUGINDIR
from support.kernels import use_kernel, vm_settings
from support.repository import finish, git, make_repository, start_shell
from test_agents import END_OF_ANSWER, ENTER, Screen

EVERYTHING = bool(os.environ.get("TEST_EVERY_KERNEL"))
WALLS = {"gvisor": "user-space-kernel", "runsc": "user-space-kernel", "vm": "virtual-machine"}
HELPERS = ("qemu-system", "virtiofsd", "runsc", "gvisor-start", "vm-start", "slirp4netns")


def on(*names, slow=()):
    """Runs a test on these kernels, and under `make check-kernels` on the slow ones too."""
    def mark(test):
        test.__test__ = bool(names) or EVERYTHING
        return pytest.mark.parametrize("kernel", [*names, *(slow if EVERYTHING else ())],
                                       indirect=True)(test)
    return mark


@pytest.fixture
def kernel(request, box):
    use_kernel(box, request.param)
    return request.param


def descendants(pid):
    """Maps each process below this one to its command line."""
    parents = dict(map(str.split, subprocess.check_output(
        ["ps", "-eo", "pid=,ppid="], text=True).splitlines()))
    found, waiting = {}, [str(pid)]
    while waiting:
        parent = waiting.pop()
        for child in (child for child, its in parents.items() if its == parent):
            waiting.append(child)
            found[child] = command_line(child)
    return found


def command_line(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " ")
    except OSError:
        return ""


def kill_and_see_the_helpers_go(process, expected):
    helpers = {pid: words for pid, words in descendants(process.pid).items()
               if any(name in words for name in HELPERS)}
    assert all(any(name in words for words in helpers.values()) for name in expected), helpers
    process.signal(signal.SIGKILL)
    process.wait(None)
    wait_until(lambda: not any(map(command_line, helpers)), "the helpers' end")


@on("gvisor", "runsc", slow=["vm"])
def test_the_sandbox_has_another_kernel_says_so_and_keeps_the_users_ids(box, kernel):
    (box.project / "link").symlink_to("new")
    result = box.sh("""uname -r; echo $(id -u) $(id -g) $(stat -c %u .); session-info; cat > new
                       echo complaint >&2; exit 7""", "--offline", input="typed", status=7)
    release, ids, info = result.stdout.split("\n", 2)
    assert release != os.uname().release and ids == f"{os.getuid()} {os.getgid()} {os.getuid()}"
    assert WALLS[kernel] in info and box.plan("--exec", "true")["wall"] == WALLS[kernel]
    assert "its own kernel" in result.stderr and result.stderr.endswith("complaint\n")
    assert box.read("new") == "typed" and (box.project / "new").stat().st_uid == os.getuid()


@on("gvisor", slow=["runsc", "vm"])
def test_the_conformance_kit_passes(box, kernel):
    plugin = PLUGINDIR / f"{box.runtime}.so"
    assert "The plugin conforms" in box.launch("--check-plugin", plugin, timeout=580).stdout


@on("gvisor", slow=["runsc", "vm"])
@pytest.mark.parametrize("check", [
    test_hidden.test_paths_and_patterns_are_hidden_in_every_mount,
    test_git_protection.test_no_place_of_a_repository_can_be_changed,
    test_run.test_pipes_carry_only_the_commands_bytes_and_its_status_is_ours,
    *([test_hidden.test_a_hidden_tracked_file_is_never_committed_empty,
       test_git_protection.test_the_report_names_what_changed_and_only_that,
       test_guest.test_ctrl_c_arrives_once_ctrl_z_does_not_hang_and_an_unknown_term_is_replaced,
       test_run.test_it_starts_in_a_folder_with_an_awkward_name] if EVERYTHING else []),
], ids=lambda check: check.__name__[5:45])
def test_what_holds_on_every_runtime_holds_here(box, kernel, check):
    check(box, box.runtime)


@on("gvisor", "runsc", slow=["vm"])
def test_a_file_in_a_read_only_mount_cannot_be_emptied(box, kernel):
    files = [box.write(box.home / name, "kept\n") for name in ("odd, \"shelf\"/book", "single")]
    result = box.sh("""for file in ~/odd*/book ~/single; do true > "$file"; cat "$file"; done
                       echo works > new""", "--offline", "--mount", files[0].parent,
                    "--mount", files[1])
    assert result.stdout == "kept\nkept\n" and box.read("new") == "works\n"
    assert [box.read(file) for file in files] == ["kept\n", "kept\n"]


@on("gvisor", slow=["runsc", "vm"])
def test_an_open_network_leads_out_but_not_to_the_hosts_loopback(box, kernel, network):
    remote = network.serve(lambda _: Response(body="remote"), address=network.address())
    local = network.serve(lambda _: Response(body="local"))
    # What the uplink and QEMU's own network call the host and its resolver.
    aliases = "" if kernel == "runsc" else "10.0.2.2 10.0.2.3 10.0.3.2 10.0.3.3"
    result = box.sh(f"""curl -sm 20 {remote.url}; for address in 127.0.0.1 {aliases}; do
                        curl -sm 0.5 $address:{local.port}; done; true""")
    assert (result.stdout, local.requests) == ("remote", [])


@on("gvisor", slow=["runsc", "vm"])
def test_ports_work_both_ways(box, kernel):
    counts = check_both_directions(box, "--offline")
    assert wait_until(lambda: counts) == [8 << 20]


def test_a_port_works_when_sandbox_flags_choose_runsc(box):
    use_kernel(box, "runsc")
    box.write("traffic.py", Path(traffic.__file__).read_text())
    with traffic.Server() as server:
        box.run("--runtime", "docker", "--image", IMAGE, "--no-pull", "--host-port", server.port,
                "--exec", "python3", "traffic.py", "upload", server.port, "1",
                env={"SANDBOX_FLAGS": "--runtime=runsc"})


@on("gvisor", slow=["runsc", "vm"])
def test_a_signal_reaches_the_command(box, kernel):
    process = box.start(*box.flags, "--offline", "--exec", "sh", "-c",
                        "trap 'echo caught; exit 9' TERM; echo ready; sleep 500 & wait")
    process.expect("ready")
    process.signal(signal.SIGTERM)
    assert process.wait(9).stdout == "ready\ncaught\n"


@on("gvisor", slow=["runsc", "vm"])
def test_the_hosts_edits_show_and_a_replaced_secret_does_not(box, kernel):
    make_repository(box)
    box.write(".env", "SECRET\n")
    shell = box.start(*box.flags, "--offline", "--mount-deny", ".env", "--exec", "sh", "-c",
                      """cat README .env; read line; cat README .env
                      mv .env moved; rm .env; mv .git/hooks moved || echo no""",
                      env={"COPILOT_HERE_DEBUG": "1"})
    shell.expect("one")
    box.host("sed", "-i", "s/one/two/", "README", ".env")
    if kernel == "runsc":
        assert "cannot be covered again" in shell.wait(125).stderr
        return
    git(box, "config", "some.setting", "1")
    wait_until(lambda: "files again" in shell.stderr, "the new mounts")
    time.sleep(1.5)  # the machine's kernel trusts what it has seen for a second
    assert finish(shell).stdout == "one\ntwo\nno\n" and box.read(".env") == "SECRET\n"


@on(slow=["gvisor", "runsc", "vm"])
def test_commits_on_a_branch_arrive(box, kernel):
    make_repository(box)
    box.sh("echo two > README; git commit -qam second", "--offline", "--branch", "work")
    assert git(box, "show", "work:README") == "two" and box.read("README") == "one\n"


@on("gvisor", "runsc", slow=["vm"])
def test_copilot_finishes_a_turn_under_airlock_with_the_token_outside(
        box, kernel, network, install_agent):
    token = test_airlock_secrets.TOKEN
    install_agent()
    box.gh_login(token)
    network.github('echo "$GH_TOKEN" > seen', token=token)
    result = box.launch("--airlock", "--yolo", "--model", "gpt-5-mini", "go", timeout=580)
    seen = box.read("seen").strip()
    assert DONE in result.stdout and seen != token and seen.startswith("gho_")


@on(slow=["gvisor", "runsc"])
def test_copilot_does_so_interactively_too(box, kernel, network, install_agent):
    token = test_airlock_secrets.TOKEN
    install_agent()
    box.gh_login(token)
    network.github('echo "$GH_TOKEN" > seen', token=token)
    screen = Screen(box.terminal(*box.flags, "--airlock", "--yolo", "--model", "gpt-5-mini"))
    wait_until(lambda: "trustthefiles" in screen.text() or "commands" in screen.text(),
               "Copilot's first screen", 300)
    if "trustthefiles" in screen.text():
        screen.press(ENTER)
        screen.wait_for("commands")
    screen.press("go" + ENTER)
    wait_until(lambda: END_OF_ANSWER in screen.text(), "the answer", 200)
    assert box.read("seen").startswith("gho_") and token not in box.read("seen")


@on("gvisor", slow=["vm"])
def test_an_image_from_the_store_runs_and_its_symlinks_lead_nowhere_on_the_host(box, kernel):
    need_runtime("docker")
    box.write(box.home / "private/data/file", "the host's\n")
    box.write(box.home / "data/file", "mounted\n")
    name = f"localhost/kernels:{box.root.name[-8:].strip('_')}x"
    # With the host's /usr mounted, these few symlinks are a whole system.
    box.host("sh", "-ec", """mkdir -p "root$1/data"; cd root; echo image > marker; ln -s "$1" lure
        for folder in bin lib lib64; do ln -s usr/$folder $folder; done
        tar -c . | docker import -c 'ENV MOOD=calm' - "$0" """, name, box.home / "private",
             cwd=box.tmp)
    try:
        result = box.sh("cat /marker /lure/data/file; echo $MOOD; touch /marker || echo no",
                        "--offline", "--image", name, "--no-pull", "--mount", "/usr:/usr",
                        "--mount", "~/data:/lure/data")
    finally:
        box.host("docker", "rmi", name)
    assert result.stdout == "image\nmounted\ncalm\nno\n"


@on("gvisor", slow=["runsc", "vm"])
def test_a_named_sandbox_keeps_its_processes_and_a_run_in_it_can_be_undone(box, kernel):
    box.write("notes", "mine\n")
    box.sh("echo kept > /tmp/mark", "--offline", "--in", "work")
    try:
        result = box.sh("cat /tmp/mark; uname -r; rm notes", "--in", "work", "--snapshot")
    finally:
        box.run("--remove-sandbox", "work", "--force")
    mark, release = result.stdout.split()
    assert mark == "kept" and release != os.uname().release
    assert not (box.project / "notes").exists()
    box.run("--undo")
    assert box.read("notes") == "mine\n"


@on("gvisor")
def test_a_killed_launcher_leaves_no_runsc(box, kernel):
    kill_and_see_the_helpers_go(start_shell(box, "true"), ["runsc", "slirp4netns"])


@on("vm")
def test_root_of_the_machine_gets_past_no_guard_and_a_killed_launcher_leaves_nothing(
        box, kernel, network):
    vm_settings(box, "root = true\n")
    remote = network.serve(lambda _: Response(body="remote"), address=network.address())
    box.write(".env", "SECRET\n")
    box.write(box.home / "shelf/book", "read only\n")
    process = box.start(*box.flags, "--offline", "--mount-deny", ".env", "--mount", "~/shelf",
                        "--exec", "bash", "-c", f"""
        uname -r; id -u; nproc; awk '/MemTotal/ {{ print $2 <= 512 * 1024 }}' /proc/meminfo
        mkdir /tmp/again; mount --bind . /tmp/again && echo mounted
        umount .env; mount -o remount,rw ~/shelf; mv .env moved; rm .env; ln .env linked
        cat .env /tmp/again/.env ~/shelf/book; echo x > ~/shelf/book
        ls /sys/class/net; cat < /dev/tcp/{remote.address}/{remote.port} || echo unreachable
        echo works > new; echo end; read line""",
                        env={"SANDBOX_FLAGS": "--memory 512m --cpus 1.5"})
    process.expect("end\n", timeout=400)
    release, *rest = process.stdout.splitlines()
    assert release != os.uname().release
    assert rest == ["0", "1", "1", "mounted", "read only", "lo", "unreachable",
                    "end"], process.stderr
    assert (box.read("new"), box.read(".env")) == ("works\n", "SECRET\n")
    assert box.read(box.home / "shelf/book") == "read only\n" and not remote.requests

    qemu, words = next((pid, words) for pid, words in descendants(process.pid).items()
                       if "qemu-system" in words.split(" ")[0])
    status = Path(f"/proc/{qemu}/status").read_text()
    assert "CapPrm:\t0000000000000000" in status and "Seccomp:\t2" in status
    assert "netdev" not in words
    assert str(box.project) not in Path(f"/proc/{qemu}/mountinfo").read_text()
    kill_and_see_the_helpers_go(process, ["qemu-system", "virtiofsd"])


def refusal(box, *flags, **options):
    return box.launch(*flags, "--dry-run", "--exec", "true", status=125, **options).stderr


@on("vm")
def test_what_a_machine_cannot_do_is_refused_by_name(box, kernel):
    assert "at least 256 MiB" in refusal(box, env={"SANDBOX_FLAGS": "--memory 100m"})
    assert "one whole CPU" in refusal(box, env={"SANDBOX_FLAGS": "--cpus 0.5"})
    assert "number of processes" in refusal(box, env={"SANDBOX_FLAGS": "--pids-limit 50"})
    if not os.access("/dev/kvm", os.W_OK):
        vm_settings(box, "emulate = false\n")
        assert "KVM cannot be used" in refusal(box)
    box.write(box.config / "config.ini", "[vm]\nkernel = /absent\n")
    assert "cannot read the kernel /absent" in refusal(box)
    assert "vm.kernel" in box.run("--doctor", status=None).stdout


@on("gvisor")
def test_what_gvisor_cannot_do_is_refused_and_so_is_an_old_runsc(box, kernel):
    assert "cannot limit memory" in refusal(box, env={"SANDBOX_FLAGS": "--memory 1g"})
    assert "cannot use the OCI runtime" in refusal(box, "--oci-runtime", "runsc")
    assert "not the name of an OCI runtime" in refusal(box, "--oci-runtime", "./runsc")
    box.script("runsc", "echo runsc version 0.0~20221219.0")
    assert "too old" in refusal(box) and "20240729" in box.run("--doctor", status=None).stdout


@on("gvisor")
def test_neither_is_chosen_unasked_and_a_policy_can_demand_one(box, kernel):
    need_runtime("docker")
    vm_settings(box)
    plain = json.loads(box.run("--dry-run=json", "--exec", "true").stdout)
    assert plain["wall"] == "namespaces"
    box.system_file("policy.ini", "[policy]\nrequire_separate_kernel = true\n")
    for flags, status in [(["--runtime", "bwrap"], 125), (["--runtime", "docker"], 125),
                          (["--runtime", "docker", "--oci-runtime", "runc"], 125),
                          (["--runtime", "gvisor", "--dind"], 125),
                          (["--runtime", "docker", "--oci-runtime", "runsc"], 0),
                          (["--runtime", "gvisor"], 0), (["--runtime", "vm"], 0)]:
        result = box.run(*flags, "--dry-run", "--exec", "true", status=status)
        assert ("require_separate_kernel" in result.stderr) == bool(status)


def test_a_policy_is_not_met_by_an_engines_former_default(box):
    def set_default(name):
        info = {"version": {"Version": "5.0.0"},
                "host": {"arch": "amd64", "ociRuntime": {"name": name}}}
        box.write(box.root / "info", json.dumps(info))

    box.script("podman", f'[ "$1" != info ] || exec cat {box.root}/info; exit 1')
    box.system_file("policy.ini", "[policy]\nrequire_separate_kernel = true\n")
    flags = ["--runtime", "podman", "--image", IMAGE, "--no-pull", "--exec", "true"]
    set_default("runsc")
    assert "require_separate_kernel" not in box.run(*flags, status=125).stderr
    set_default("crun")
    assert "require_separate_kernel" in box.run(*flags, status=125).stderr


@on("gvisor")
def test_a_policy_also_keeps_git_in_a_private_clone_off_the_hosts_kernel(box, kernel):
    make_repository(box)
    box.system_file("policy.ini", "[policy]\nrequire_separate_kernel = true\n")
    box.sh("echo two > README; git commit -qam second; echo left > over", "--branch", "work")
    assert git(box, "show", "work:README") == "two"
    refusal = box.run("--runtime", "bwrap", "--remove-branch", "work", status=125)
    assert "require_separate_kernel" in refusal.stderr
