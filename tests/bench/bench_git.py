"""What git's settings and protection add to a start."""

from support.repository import git, make_repository


def bench_git_start(box, compare):
    make_repository(box)
    box.write(box.home / ".config/git/ignore", "*.secret\n")
    git(box, "config", "--global", "alias.st", "status --short")
    plain = box.folder(box.home / "plain")
    compare("Start and exit in a repository, bubblewrap", rounds=40,
            ours=lambda: box.launch("--offline", "--exec", "true"),
            beside={"no repository": lambda: box.launch("--offline", "--exec", "true", cwd=plain)})
