/* The steps from a bare kernel to a machine that can run the guest. */
#ifndef CH_VM_BOOT_H
#define CH_VM_BOOT_H

#include "util/base.h"

/* Loads the modules, and makes the sandbox's tree the root, with /dev, /sys and the temporary
 * folders of the machine's own. */
int boot_files(ch_error *err);
int boot_network(bool online, ch_error *err);
/* Gives the virtio serial port of that number once the host is connected to it, or -1. */
int boot_open_port(int number, ch_error *err);

#endif
