"""A real image registry on loopback, and images made layer by layer."""

import gzip
import hashlib
import io
import json
import platform
import socket
import tarfile
import time
import urllib.request
import uuid

from .host import need_program
from .process import wait_until

DAY = 24 * 60 * 60


def entry(name, content=b"", **fields):
    """One member of a layer. The fields are those of TarInfo."""
    info = tarfile.TarInfo(name)
    info.size = len(content)
    for key, value in fields.items():
        setattr(info, key, value)
    return info, content


def layer(*entries):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        for info, content in entries:
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


class Registry:
    """Debian's docker-registry on loopback, with one repository of tiny images."""

    def __init__(self, box):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = "127.0.0.1:%d" % probe.getsockname()[1]
        self.name = f"team/{uuid.uuid4().hex}"
        self.repository = f"{self.address}/{self.name}"
        self._box = box
        settings = box.write(box.root / "registry.yml", {
            "version": "0.1", "http": {"addr": self.address},
            "storage": {"filesystem": {"rootdirectory": str(box.root / "registry")}}})
        self.process = box.spawn(need_program("docker-registry"), "serve", settings)
        wait_until(self._is_up, "the registry")
        box.env["CONTAINERS_REGISTRIES_CONF"] = box.write(
            box.root / "registries.conf",
            f'[[registry]]\nlocation = "{self.address}"\ninsecure = true\n')
        self.configure()

    def configure(self, more=""):
        self._box.write(self._box.config / "config.ini",
                        f"[image]\nrepository = {self.repository}\n{more}\n")

    def _is_up(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", int(self.address.split(":")[1]))) == 0

    def _send(self, method, url, data=None, kind="application/octet-stream"):
        request = urllib.request.Request(url, data, {"Content-Type": kind}, method=method)
        with urllib.request.urlopen(request) as response:
            return response.headers

    def _blob(self, base, data, kind):
        digest = "sha256:" + hashlib.sha256(data).hexdigest()
        location = self._send("POST", f"{base}/blobs/uploads/")["Location"]
        self._send("PUT", f"{location}&digest={digest}", data)
        return {"mediaType": f"application/vnd.docker.{kind}", "size": len(data), "digest": digest}

    def push(self, tag, days_old=0, name=None, layers=None, env=(), digests=None,
             compress=True):
        """Publishes a new image under the tag, and returns its ID."""
        base = f"http://{self.address}/v2/{name or self.name}"
        layers = layers or [layer(entry(uuid.uuid4().hex))]
        digests = digests or ["sha256:" + hashlib.sha256(data).hexdigest() for data in layers]
        config = self._blob(base, json.dumps({
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "os": "linux", "config": {"Env": list(env)},
            "created": time.strftime("%FT%TZ", time.gmtime(time.time() - days_old * DAY)),
            "rootfs": {"type": "layers", "diff_ids": digests},
        }).encode(), "container.image.v1+json")
        kind = "application/vnd.docker.distribution.manifest.v2+json"
        self._send("PUT", f"{base}/manifests/{tag}", json.dumps({
            "schemaVersion": 2, "mediaType": kind, "config": config,
            "layers": [self._blob(base, gzip.compress(data, 1) if compress else data,
                                  "image.rootfs.diff.tar.gzip")
                       for data in layers]}).encode(), kind)
        return config["digest"].removeprefix("sha256:")

    def local(self, tag, name=None):
        """Returns the ID that the engine has for the tag, or an empty string."""
        return image_id(self._box, f"{self.address}/{name or self.name}:{tag}")


def image_id(box, reference):
    result = box.host(box.runtime, "image", "inspect", "--format={{.Id}}", reference, status=None)
    return result.stdout.strip().removeprefix("sha256:")
