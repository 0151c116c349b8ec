"""A Docker daemon that belongs to one test, and an image that costs nothing to put in it."""

import subprocess
import tarfile

from support import as_root, wait_until
from support.host import TESTBED


def import_skeleton(box):
    """Makes an image that is whole with the host's /usr in it. Returns the flags that use it."""
    with tarfile.open(box.root / "skeleton.tar", "w") as archive:
        for folder in "bin", "lib", "lib64":
            link = tarfile.TarInfo(folder)
            link.type, link.linkname = tarfile.SYMTYPE, f"usr/{folder}"
            archive.addfile(link)
    box.host("docker", "import", box.root / "skeleton.tar", "skeleton:1")
    return ["--image", "skeleton:1", "--mount", "/usr:/usr"]


class OwnDaemon:
    """The box's Docker for the length of a `with`. It may be killed, and started again."""

    def __init__(self, box):
        self.box, self.process = box, None
        self.folder = TESTBED / f"daemon-{box.root.name[-8:]}"
        box.runtime = "docker"
        box.env["DOCKER_HOST"] = f"unix://{self.folder}/docker.sock"

    def start(self):
        subprocess.run(as_root("mkdir", "-p", self.folder), check=True)
        self.process = subprocess.Popen(
            as_root("unshare", "--net", "dockerd", "--host", self.box.env["DOCKER_HOST"],
                    "--pidfile", self.folder / "pid", "--exec-root", self.folder / "exec",
                    "--data-root", self.folder / "data", "--storage-driver", "vfs",
                    "--bridge", "none", "--iptables=false"),
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd="/")
        wait_until(lambda: self.box.host("docker", "version", status=None).returncode == 0,
                   "the daemon")

    def kill(self, name="KILL"):
        subprocess.run(as_root("kill", f"-{name}", self.process.pid), check=True)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.kill("TERM")
