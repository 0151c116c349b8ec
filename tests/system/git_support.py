"""Real git tools for a box: on the host, and in a sandbox on any runtime."""

import shutil

from support import need_program, tool


def mount_tools(box, new_git=False):
    """Returns the flags that give a sandbox git-lfs, git-crypt and node, which the testbed's image
    lacks. With `new_git`, both the host and the sandbox get a current git."""
    folder = box.folder(box.root / "tools")
    flags = ["--mount", f"{tool('git')}:{tool('git')}", "--mount", f"{folder}:{folder}",
             "--env", f"PATH={folder}:/usr/local/bin:/usr/bin:/bin"]
    for name in "git-lfs", "git-crypt", "node":
        program = need_program(name)
        if box.runtime != "bwrap":
            flags += ["--mount", f"{program}:{program}"]
    if new_git:
        use_new_git(box)
        shutil.copy(box.bin / "git", folder)
    return flags


def use_new_git(box):
    box.script("git", f'exec {tool("git")}/env/bin/git "$@"')


def husky(version):
    """The command that `npm ci` runs to set husky up."""
    modules = tool("git") / "node_modules"
    return f"node {modules}/" + {8: "husky8/lib/bin.js install", 9: "husky/bin.js"}[version]


def make_signing_key(box):
    """Makes the user sign with an SSH key, and returns its path."""
    key = box.folder(box.home / ".ssh") / "id_ed25519"
    box.host(need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key)
    signers = box.write(box.home / "signers", "ada@example.com " + box.read(f"{key}.pub"))
    for name, value in {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true",
                        "gpg.ssh.allowedSignersFile": signers}.items():
        box.host("git", "config", "--global", name, value)
    return key
