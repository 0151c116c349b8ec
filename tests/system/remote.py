"""Engines behind a real sshd. It and the daemon see neither the homes nor the program."""

import os
import subprocess
import tempfile
from pathlib import Path

from support import IMAGE, PROGRAM, as_root, need_program, need_runtime, wait_until
from support.agents import settings
from support.host import TESTBED, locked

ADDRESS = "198.51.100.222"

SERVER = """
homes=$1 installed=$2 run=$3 data=$4 user=$5
hostname far-away
mount -t tmpfs tmpfs "$homes"
mount -t tmpfs tmpfs "$installed"
setpriv --reuid "$user" --regid "$user" --init-groups \
  /usr/sbin/sshd -f "$run/sshd_config" -E "$run/sshd.log"
exec unshare --net sh -c 'ip link set lo up; exec "$@"' sh \
  dockerd --host "unix://$run/docker.sock" \
  --pidfile "$run/pid" --exec-root "$run/exec" --data-root "$data"
"""

SSHD_CONFIG = """
ListenAddress {address}
HostKey {run}/key
AuthorizedKeysFile {run}/key.pub
PidFile none
StrictModes no
MaxStartups 100
SetEnv DOCKER_HOST=unix://{run}/docker.sock
"""

SSH_CONFIG = """
IdentityFile {run}/key
UserKnownHostsFile {run}/known_hosts
BatchMode yes
"""


def folder():
    return TESTBED / "locks/ssh"


def data_folder():
    """All that the daemon stores. Only root can read it."""
    return Path(os.environ["TESTBED_SCRATCH"]) / "ssh"


def docker(*words, check=True):
    """Asks the daemon directly."""
    return subprocess.run(["docker", "--host", f"unix://{folder()}/docker.sock", *words],
                          capture_output=True, text=True, check=check)


def connections():
    """How many times a client has signed in."""
    return (folder() / "sshd.log").read_text().count("Accepted publickey")


def _start(run):
    need_program("sshd")
    run.mkdir()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", run / "key"], check=True)
    (run / "known_hosts").write_text(f"{ADDRESS} {(run / 'key.pub').read_text()}")
    (run / "sshd_config").write_text(SSHD_CONFIG.format(address=ADDRESS, run=run))
    (run / "ssh_config").write_text(SSH_CONFIG.format(run=run))
    with open(run / "dockerd.log", "w") as log:
        daemon = subprocess.Popen(
            as_root("unshare", "--mount", "--uts", "sh", "-ec", SERVER, "sh", tempfile.gettempdir(),
                    PROGRAM.parent.parent / "libexec", run, data_folder(), os.environ["USER"]),
            stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/", start_new_session=True)

    def answers():
        assert daemon.poll() is None, (run / "dockerd.log").read_text()
        return docker("version", check=False).returncode == 0

    wait_until(answers, "the daemon behind sshd")
    for container in docker("ps", "--all", "--quiet").stdout.split():
        docker("rm", "--force", container)
    docker("volume", "prune", "--force")
    if docker("image", "inspect", IMAGE, check=False).returncode:
        docker("import", os.environ["TESTBED_BASE_TAR"], IMAGE)


def use_ssh(box, runtime="docker"):
    """Points the box at an engine behind the sshd, which starts at its first use."""
    need_runtime(runtime)
    with locked(TESTBED / "locks/ssh.lock"):
        if not folder().exists():
            _start(folder())
    box.runtime = runtime
    box.script("ssh", f'exec {need_program("ssh")} -F {folder()}/ssh_config "$@"')
    server = f"ssh://{os.environ['USER']}@{ADDRESS}"
    if runtime == "docker":
        box.env["DOCKER_HOST"] = server
        return
    socket = folder() / f"podman-{box.root.name}.sock"
    box.spawn("podman", "system", "service", "--time=0", f"unix://{socket}")
    wait_until(socket.exists, "Podman's service")
    box.env["CONTAINER_HOST"] = f"{server}{socket}"
    settings(box, "[runtime]\nfiles = copy\n")  # this service does see the home
