"""Saves the tarball of each package in ./node_modules into ./npm, for the registry mock.

npm/index.json lists each tarball with its manifest, so that the mock never has to unpack one.
"""

import json
import subprocess
from pathlib import Path


def installed_manifests():
    """Maps NAME@VERSION to its package.json, for every package that npm installed."""
    lock = json.loads(Path("node_modules/.package-lock.json").read_text())
    manifests = {}
    for folder, entry in lock["packages"].items():
        if not entry.get("inBundle"):
            manifest = json.loads(Path(folder, "package.json").read_text())
            # For an alias the folder has another name than the package.
            name = entry.get("name") or folder.rpartition("node_modules/")[2]
            version = entry["version"]
            manifests[f"{name}@{version}"] = {**manifest, "name": name, "version": version}, entry
    return manifests


def main():
    Path("npm").mkdir(exist_ok=True)
    manifests = installed_manifests()
    packed = subprocess.run(["npm", "pack", "--silent", "--prefer-offline", *manifests],
                            cwd="npm", check=True, stdout=subprocess.PIPE, text=True)
    index = [{"file": file, "manifest": manifest, "integrity": entry["integrity"]}
             for file, (manifest, entry) in zip(packed.stdout.split(), manifests.values(),
                                                strict=True)]
    Path("npm/index.json").write_text(json.dumps(index))


if __name__ == "__main__":
    main()
