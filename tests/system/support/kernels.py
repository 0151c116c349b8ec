"""Puts a box on a runtime with a kernel of its own."""

from .host import IMAGE, need_program, need_runtime, tool


def vm_kernel():
    return next(tool("kernels").glob("boot/vmlinuz-*"))


def vm_settings(box, more=""):
    box.write(box.config / "config.ini", f"[vm]\nemulate = true\nkernel = {vm_kernel()}\n{more}")


def use_kernel(box, name):
    """`name` is gvisor, vm, or runsc for Docker with that OCI runtime."""
    box.runtime = "docker" if name == "runsc" else name
    need_runtime("docker" if name == "runsc" else "bwrap")
    box.env["PATH"] = f"{box.env['PATH']}:{tool('kernels') / 'bin'}"
    box.own_flags = ["--runtime", box.runtime]
    if name == "runsc":
        box.own_flags += ["--oci-runtime", "runsc", "--image", IMAGE, "--no-pull"]
    if name == "vm":
        need_program("qemu-system-x86_64")
        vm_settings(box)
