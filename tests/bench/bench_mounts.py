"""How the cost of a start on bubblewrap grows with the number of mounts."""

import resource

from support.repository import make_repository


def processor_time(box, *flags, **options):
    """A side that is measured by the processor time of a whole run."""
    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def side():
        before = used()
        box.launch(*flags, "--offline", "--exec", "true", **options)
        return used() - before
    return side


def with_hidden_files(box, count):
    for number in range(count):
        box.write(box.home / f"hidden{count}/{number}.key", "")
    return processor_time(box, "--mount-deny", "*.key", cwd=box.home / f"hidden{count}")


def with_submodules(box, count):
    top = make_repository(box, box.home / f"modules{count}")
    box.host("sh", "-ec", """mkdir -p .git/modules libs
        for n in $(seq $0); do
            git init -q --separate-git-dir .git/modules/$n libs/$n
            echo "gitdir: ../../.git/modules/$n" > libs/$n/.git
            git -C libs/$n config core.worktree ../../../libs/$n
            printf '[submodule "%s"]\npath = libs/%s\nurl = none\n' $n $n |
                tee -a .gitmodules >> .git/config
        done""", count, cwd=top)
    return processor_time(box, cwd=top)


def bench_mounts_by_their_number(box, compare):
    compare("Processor time, 300 hidden files, bwrap", ours=with_hidden_files(box, 300),
            beside={"30 of them": with_hidden_files(box, 30)}, at_most=10, rounds=5)
    compare("Processor time, 190 submodules, bwrap", ours=with_submodules(box, 190),
            beside={"19 of them": with_submodules(box, 19)}, at_most=10, rounds=5)
