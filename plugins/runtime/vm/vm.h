/* The parts of the virtual machine's plugin. */
#ifndef CH_VM_VM_H
#define CH_VM_VM_H

#include "util/strvec.h"

#ifdef __aarch64__
#define VM_QEMU "qemu-system-aarch64"
#define VM_QEMU_PACKAGE "qemu-system-arm"
#else
#define VM_QEMU "qemu-system-x86_64"
#define VM_QEMU_PACKAGE "qemu-system-x86"
#endif

/* Where QEMU finds them, in its own tree. */
#define VM_KERNEL_INSIDE "/boot/kernel"
#define VM_INITRD_INSIDE "/boot/initrd"

/* The host's programs and files that a virtual machine needs. The strings come from host->keep(),
 * so the caller does not free them. */
struct vm_parts {
    const char *qemu, *virtiofsd, *kernel;
    const char *modules; /* their folder, or NULL */
    bool emulated;
};

/* find.c: if a part is missing, `fix` gets the next step. */
int vm_find_parts(const ch_host *host, struct vm_parts *parts, const char **fix, ch_error *err);

/* initrd.c: writes an initrd with vm-init and the modules that the machine needs. */
int vm_write_initrd(const ch_host *host, const struct vm_parts *parts, bool online,
                    const char *path, ch_error *err);

/* qemu.c: fails if the plan has a limit that no machine can have. */
int vm_check_limits(const ch_host *host, const ch_plan *plan, ch_error *err);
/* Adds QEMU's command line. `words` are for vm-init. */
void vm_add_qemu_arguments(const ch_host *host, const ch_plan *plan, const struct vm_parts *parts,
                           const char *const *words, ch_strvec *argv);

#endif
