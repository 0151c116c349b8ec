"""Git repositories for a box, made with the host's git."""


def git(box, *arguments, **options):
    """Runs the host's git, and returns its output."""
    return box.host("git", *arguments, **options).stdout.strip()


def make_repository(box, folder="", files=None):
    """Makes a repository with one commit on main, and gives the user an identity."""
    if not (box.home / ".gitconfig").exists():
        box.write(box.home / ".gitconfig", "[user]\nname = Ada Lovelace\nemail = ada@example.com\n")
    top = box.folder(folder)
    for name, content in (files or {"README": "one\n"}).items():
        box.write(top / name, content)
    box.host("sh", "-ec", "git init -qb main; git add -A; git commit -qm first", cwd=top)
    return top


def make_large_repository(box, count=100_000):
    """Makes the project a packed repository of small files, a hundred to a folder."""
    lines = ["commit refs/heads/main", "committer Tester <tester@example.com> 0 +0000", "data 0"]
    for number in range(count):
        path = f"src/{number // 10_000}/{number // 100 % 100}/{number}.c"
        lines += [f"M 644 inline {path}", "data 7", f"{number:06}"]
    stream = box.write(box.tmp / "import", "\n".join(lines) + "\n")
    box.host("sh", "-ec", """git init -qb main; git fast-import --quiet --depth=0 < "$0"
        git -c checkout.workers=0 reset -q --hard""", stream, timeout=600)


def add_submodule(box):
    """Gives the project's repository the submodule libs/one."""
    library = make_repository(box, box.home / "library")
    git(box, "-c", "protocol.file.allow=always", "submodule", "add", library, "libs/one")
    git(box, "commit", "-qm", "submodule")


def start_shell(box, script, *flags, **options):
    """Starts a script in a sandbox. It has said "ready", and goes on after a line of input."""
    process = box.start(*box.flags, *flags, "--exec", "sh", "-c",
                        f"echo ready; read line; {script}", **options)
    process.expect("ready\n")
    return process


def finish(process, status=0):
    """Lets a script of start_shell() go on, and returns its Result."""
    process.send("\n")
    return process.wait(status)
