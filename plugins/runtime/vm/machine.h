/* What the plugin, vm-start and vm-init agree on. See also common/kernel/layout.h. */
#ifndef CH_VM_MACHINE_H
#define CH_VM_MACHINE_H

#define MACHINE_QEMU_TREE "qemu" /* the files that QEMU itself may see */
#define MACHINE_FILES_TAG "sandbox"
#define MACHINE_MODULES "modules" /* in the initrd; they load in the order of their names */

/* Words on the command line of vm-init. */
#define MACHINE_AS_ROOT "as-root"
#define MACHINE_ONLINE "online"
#define MACHINE_ONE_OUTPUT "one-output" /* standard output and error are one file */

/* QEMU's user-mode network. Its addresses must differ from those of the network namespace that QEMU
 * runs in, through which its traffic leaves. */
#define MACHINE_NETWORK "10.0.3.0/24"
#define MACHINE_GATEWAY "10.0.3.2"
#define MACHINE_ADDRESS "10.0.3.15"
#define MACHINE_NETMASK "255.255.255.0"

/* QEMU's descriptors. The last three lead to virtio serial ports of the same numbers. */
enum {
    MACHINE_FILES = 3, /* to virtiofsd */
    MACHINE_STREAM,    /* the connection between the monitor and the guest */
    MACHINE_INPUT,     /* these two carry the frames of frames.h */
    MACHINE_OUTPUT,
};

#endif
