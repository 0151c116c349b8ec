"""What a kernel of its own costs: the start beside the bare kernel's, and a job with many files."""

import os

import pytest

from support.kernels import use_kernel, vm_kernel

MACHINE = {"SANDBOX_FLAGS": "--memory 1g --cpus 1"}
REBOOT = "#include <sys/reboot.h>\nint main(void) { return reboot(RB_AUTOBOOT); }\n"
FILES = 1000
# Timed inside, so that the start does not count.
JOB = """TIMEFORMAT=%R; time (cp -r files copy; grep -rc needle copy > /dev/null; rm -r copy)"""


def bench_start_on_gvisor(box, compare):
    use_kernel(box, "gvisor")
    box.write(box.tmp / "bundle/config.json", {
        "ociVersion": "1.0.2", "root": {"path": "/", "readonly": True},
        "process": {"args": ["/bin/true"], "cwd": "/"}})
    bare = ["runsc", "--root", box.tmp / "state", "--rootless", "--ignore-cgroups",
            "--overlay2=none", "--network=none", "run", "--bundle", box.tmp / "bundle", "x"]
    compare("Start and exit, gvisor --offline", at_most=1.3, rounds=9,
            ours=lambda: box.launch("--offline", "--exec", "true"),
            beside={"bare runsc run": lambda: box.host(*bare)})


def initrd_that_only_reboots(box):
    box.host("cc", "-static", "-o", box.tmp / "init", box.write(box.tmp / "init.c", REBOOT))
    archive = b""
    for name, content in (b"init", (box.tmp / "init").read_bytes()), (b"TRAILER!!!", b""):
        numbers = [0, 0o100755, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0]
        for part in b"070701" + b"%08X" * 13 % tuple(numbers) + name + b"\0", content:
            archive += part + bytes(-len(part) % 4)
    return box.write(box.tmp / "initrd", archive)


def bench_start_on_a_virtual_machine(box, compare):
    use_kernel(box, "vm")
    accelerator = "kvm" if os.access("/dev/kvm", os.W_OK) else "tcg"
    bare = ["qemu-system-x86_64", "-nodefaults", "-no-reboot", "-display", "none", "-m", "1G",
            "-machine", "q35", "-accel", accelerator, "-cpu", "max", "-serial", "null",
            "-kernel", vm_kernel(), "-initrd", initrd_that_only_reboots(box),
            "-append", "console=ttyS0 quiet panic=-1"]
    compare(f"Start and exit, vm --offline ({accelerator})", at_most=1.3, rounds=3,
            ours=lambda: box.launch("--offline", "--exec", "true", env=MACHINE),
            beside={"a bare boot": lambda: box.host(*bare)})


@pytest.mark.parametrize("name", ["bwrap", "docker", "podman", "gvisor", "runsc", "vm"])
def bench_many_files_on_each_runtime(box, compare, name):
    for number in range(FILES):
        box.write(f"files/{number // 50}/{number}", "some text\n" * 100 + "needle\n")
    if name in ("gvisor", "runsc", "vm"):
        use_kernel(box, name)
    else:
        box.runtime = name
    inside = ["--offline", "--exec", "bash", "-c", JOB]
    compare(f"Copy, search and remove {FILES:,} files, {name}", rounds=1 if name == "vm" else 3,
            ours=lambda: float(box.launch(*inside).stderr.split()[-1]),
            beside={"the host": lambda: float(box.host("bash", "-c", JOB).stderr)})
