"""An npm registry that serves the tarballs that tests/fetch saved, and packages made by a test."""

import base64
import hashlib
import io
import json
import tarfile
from pathlib import Path
from urllib.parse import unquote

from .server import Response, json_response


def _tarball(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size, entry.mode = len(data), 0o755
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def _rank(version):
    """Orders versions well enough to find the latest: any release beats any prerelease."""
    numbers, _, prerelease = version.partition("+")[0].partition("-")
    return not prerelease, [int(number) for number in numbers.split(".")]


class NpmRegistry:
    """An app for Server. `tools` is the folder that tests/fetch filled, or None for no packages."""

    def __init__(self, tools=None, scheme="http"):
        self._scheme = scheme
        self._versions = {}  # name -> version -> (manifest, integrity, path of the tarball's URL)
        self._tarballs = {}  # path of the URL -> a function that returns the bytes
        for index in sorted(Path(tools).glob("[!.]*/npm/index.json")) if tools else []:
            for entry in json.loads(index.read_text()):
                self._add(entry["manifest"], entry["integrity"],
                          index.with_name(entry["file"]).read_bytes)

    def _add(self, manifest, integrity, read):
        name, version = manifest["name"], manifest["version"]
        path = f"/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        self._versions.setdefault(name, {})[version] = manifest, integrity, path
        self._tarballs[path] = read

    def publish(self, name, version, files=None, **fields):
        """Adds a package of `files` (path to content), with `fields` in its package.json."""
        manifest = {"name": name, "version": version, **fields}
        data = _tarball({"package.json": json.dumps(manifest), **(files or {})})
        digest = base64.b64encode(hashlib.sha512(data).digest()).decode()
        self._add(manifest, f"sha512-{digest}", lambda: data)

    def __call__(self, request):
        path = unquote(request.path)
        if path in self._tarballs:
            return Response(200, self._tarballs[path]())
        name = path[1:]
        if name not in self._versions:
            return None
        origin = f"{self._scheme}://{request.headers['Host']}"
        versions = {
            version: {**manifest, "dist": {"tarball": origin + tarball, "integrity": integrity}}
            for version, (manifest, integrity, tarball) in self._versions[name].items()}
        return json_response({"name": name, "versions": versions,
                              "dist-tags": {"latest": max(versions, key=_rank)}})
