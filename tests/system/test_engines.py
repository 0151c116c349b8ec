"""Docker and Podman: their unsafe defaults, their failures, and finding them."""

import json
import os
import shutil

import pytest

from daemons import import_skeleton
from support import IMAGE, need_program, need_runtime, wait_until

pytestmark = pytest.mark.runtimes("docker", "podman")
SOCKET = "unix:///var/run/docker.sock"


def record_calls(box):
    """Returns a function that gives the engine's command lines since it was last asked."""
    log = box.write(box.root / "calls", "")
    wrapper = box.bin / box.runtime
    real = wrapper.rename(box.bin / "real") if wrapper.exists() else shutil.which(box.runtime)
    box.script(box.runtime, f'echo "$*" >>{log}\nexec {real} "$@"')

    def take():
        calls = log.read_text().splitlines()
        log.write_text("")
        return calls
    return take


def test_the_engine_logs_nothing_passes_no_proxy_and_relabels_nothing(box, runtime):
    proxy = "http://user:hunter2@127.0.0.1:9"
    box.write(box.home / ".docker/config.json",
              {"proxies": {"default": {"httpProxy": proxy, "httpsProxy": proxy}}})
    box.env["https_proxy"] = proxy
    bare = box.host(runtime, "run", "--rm", "--network=none", IMAGE, "env")
    assert "hunter2" in bare.stdout

    process = box.start(*box.flags, "--offline", "--exec", "sh", "-c",
                        "env; echo started; cat")
    process.expect("started\n")
    [run] = (box.home / ".local/state/copilot_here/runs").iterdir()
    found = box.host(runtime, "inspect", f"copilot_here-{run.name}").stdout
    container = json.loads(found)[0]
    assert "hunter2" not in found + process.stdout
    assert container["Name"].lstrip("/").startswith("copilot_here-")
    assert container["HostConfig"]["LogConfig"]["Type"] == "none"
    assert "label=disable" in container["HostConfig"]["SecurityOpt"]
    assert not [mount for mount in container["Mounts"] if "z" in mount.get("Mode", "").lower()]


def test_a_warm_start_runs_the_cli_once(box, runtime):
    calls = record_calls(box)
    box.sh("true", "--offline")
    calls()
    box.sh("true", "--offline")
    assert [call.split()[0] for call in calls()] == ["run"]


def test_a_missing_image_and_a_wrong_flag_each_give_one_message(box, runtime):
    missing = box.run("--runtime", runtime, "--image", "localhost/absent:1", "--no-pull", "--exec",
                      "true", status=125).stderr
    assert "does not have the image localhost/absent:1" in missing and "--no-pull" in missing
    assert "Error" not in missing and "--help" not in missing
    wrong = box.sh("true", env={"SANDBOX_FLAGS": "--no-such-flag"}, status=125).stderr
    assert wrong.count("unknown flag") == 1 and "correct SANDBOX_FLAGS" in wrong
    assert "--help" not in wrong


def test_engine_flags_name_files_from_the_current_folder(box, runtime):
    box.write("variables", "FROM_FILE=yes\n")
    result = box.sh("echo $FROM_FILE", env={"SANDBOX_FLAGS": "--env-file variables"})
    assert result.stdout == "yes\n"


def test_a_limit_is_either_in_force_or_refused(box, runtime):
    box.write(box.config / "config.ini", "[limits]\nprocesses = 77\n")
    result = box.sh("cat /sys/fs/cgroup/pids.max", "--offline", status=None)
    refused = result.returncode == 125 and "lacks that cgroup controller" in result.stderr
    assert refused or result.stdout == "77\n", result


@pytest.mark.runtimes("docker")
def test_ctrl_p_reaches_the_command_at_once(box, runtime):
    terminal = box.terminal(*box.flags, "--offline", "--exec", "sh", "-c",
                            "stty raw; echo ready; head -c 1 | od -An -tx1")
    terminal.expect("ready")
    terminal.send("\x10")
    terminal.expect(" 10")


@pytest.mark.runtimes("podman")
def test_podmans_service_serves_while_it_runs_and_no_longer(box, runtime):
    path = box.run_dir / "podman.sock"
    service = box.spawn("podman", "system", "service", "--time=0", f"unix://{path}")
    wait_until(path.exists, "the service")
    env = {"CONTAINER_HOST": f"unix://{path}"}
    assert box.sh("id -u", "--offline", env=env).stdout == f"{os.getuid()}\n"
    service.stop()
    assert "correct CONTAINER_HOST" in box.sh("true", "--offline", env=env, status=125).stderr


def make_context(box, name, endpoint):
    box.host("docker", "context", "create", name, "--docker", f"host={endpoint}")


def test_a_client_with_no_daemon_does_not_count_wherever_the_cli_would_look(box):
    need_runtime("docker")
    box.script("podman", "exit 1")
    nowhere = f"unix://{box.root}/none.sock"
    make_context(box, "off", nowhere)
    make_context(box, "on", SOCKET)

    def check(expected, **env):
        chosen = json.loads(box.run("--dry-run=json", "--exec", "true", env=env).stdout)["runtime"]
        answers = box.host("docker", "version", env=env, status=None).returncode == 0
        assert (chosen, answers) == (expected, expected == "docker")

    check("docker")
    check("bwrap", DOCKER_HOST=nowhere)
    check("bwrap", DOCKER_CONTEXT="off")
    check("bwrap", DOCKER_CONTEXT="unknown")
    check("docker", DOCKER_CONTEXT="off", DOCKER_HOST=SOCKET)
    box.host("docker", "context", "use", "off")
    check("bwrap")
    check("docker", DOCKER_CONTEXT="on")
    refusal = box.run("--runtime", "docker", "--exec", "true", status=125)
    assert "docker context use" in refusal.stderr


@pytest.mark.parametrize("context, product", [
    ("orbstack", "OrbStack"), ("desktop-linux", "Docker Desktop"), ("colima-work", "Colima"),
    ("podman-machine-default", "Podman machine")])
def test_an_engine_in_a_virtual_machine_is_known_by_its_context(box, context, product):
    need_runtime("docker")
    box.script("podman", "exit 1")
    make_context(box, context, SOCKET)
    report = box.run("--doctor", env={"DOCKER_CONTEXT": context}, status=None)
    assert f"{product} works" in report.stdout


def run_words(box, **facts):
    """Returns the words of `docker run` for a daemon that reports these facts of itself."""
    info = {"ServerVersion": "28.0.0", "Architecture": "x86_64", **facts}
    box.script("docker", f"""
        [ "$1" != info ] || exec echo '{json.dumps(info)}'
        [ "$1" != run ] || printf '%s\\n' "$@" >{box.root}/words
        exit 1""")
    box.run("--runtime", "docker", "--image", IMAGE, "--no-pull", "--exec", "true", status=125,
            env={"DOCKER_HOST": "ssh://localhost"})
    return box.read(box.root / "words").splitlines()


def test_the_flags_follow_what_the_daemon_reports(box):
    box.write(box.config / "config.ini", "[limits]\nmemory = 1g\ncpus = 1.05\nprocesses = 77\n")
    able = {"MemoryLimit": True, "CpuCfsQuota": True, "PidsLimit": True}
    words = run_words(box, SecurityOptions=["name=selinux", "name=userns"], **able)
    assert {"--memory=1073741824", "--cpus=1.050", "--pids-limit=77", "--userns=host",
            "--security-opt=label=disable"} <= set(words)
    assert "--user=0:0" in run_words(box, SecurityOptions=["name=rootless"], **able)


def test_on_rootless_docker_files_are_the_users_and_covers_come_back(box):
    need_runtime("docker")
    box.env["DOCKER_HOST"] = f"unix://{box.run_dir}/docker.sock"
    daemon = box.spawn(need_program("rootlesskit"), "--copy-up=/run", "--copy-up=/etc",
                       "sh", "-c", """
        rm -rf /run/docker /run/containerd /run/xtables.lock
        exec dockerd --data-root $TMPDIR/docker --storage-driver vfs --bridge none --iptables=false
        """)
    wait_until(lambda: not daemon.running or "API listen" in daemon.stderr, "the daemon")
    assert daemon.running, daemon.stderr
    box.write(".env", "secret")
    process = box.start("--runtime", "docker", "--no-pull", *import_skeleton(box), "--offline",
                        "--mount-deny", ".env", "--exec", "sh", "-c", """
        touch new ~/new; grep CapBnd /proc/self/status; read go
        until grep -q 'project/.env ro' /proc/self/mountinfo; do sleep 0.05; done
        echo "[$(cat .env)]" """)
    process.expect(r"CapBnd:\s0{16}")
    box.write("next", "secret").rename(box.project / ".env")
    process.send("\n")
    assert process.wait().stdout.endswith("[]\n")
    assert (box.project / "new").stat().st_uid == os.getuid()
