/* Turns a plan into QEMU's command line. */
#include "machine.h"
#include "util/entries.h"
#include "vm.h"

#include <inttypes.h>

#ifdef __aarch64__
#define BOARD "virt,gic-version=max"
#define CONSOLE "ttyAMA0"
#else
#define BOARD "q35,sata=off,smbus=off"
#define CONSOLE "ttyS0"
#endif

enum {
    MIB = 1 << 20,
    MIN_MEMORY_MIB = 256,
    /* The default, or half of the host's memory if that is less. Untouched pages cost nothing. */
    DEFAULT_MEMORY_MIB = 8192,
    MAX_PROCESSORS = 64,
    ONE_PROCESSOR = 1000, /* ch_limit counts thousandths of a CPU */
};

int vm_check_limits(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    CH_EACH (ch_limit, limit, host, plan) {
        if (limit->resource == CH_RESOURCE_MEMORY && limit->amount / MIB < MIN_MEMORY_MIB)
            return ch_fail(err, "a virtual machine needs at least %d MiB of memory; raise %s",
                           MIN_MEMORY_MIB, limit->entry.origin);
        if (limit->resource == CH_RESOURCE_CPU && limit->amount < ONE_PROCESSOR)
            return ch_fail(err, "a virtual machine needs at least one whole CPU; raise %s",
                           limit->entry.origin);
    }
    return 0;
}

static uint64_t smaller(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

/* A limit is rounded down, so it is never exceeded. */
static void add_resources(const ch_host *host, const ch_plan *plan, ch_strvec *argv)
{
    uint64_t host_memory =
        (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / MIB;
    uint64_t memory = smaller(host_memory / 2, DEFAULT_MEMORY_MIB);
    uint64_t processors = smaller((uint64_t)sysconf(_SC_NPROCESSORS_ONLN), MAX_PROCESSORS);
    CH_EACH (ch_limit, limit, host, plan) {
        if (limit->resource == CH_RESOURCE_MEMORY)
            memory = smaller(host_memory, limit->amount / MIB);
        else if (limit->resource == CH_RESOURCE_CPU)
            processors = smaller(processors, limit->amount / ONE_PROCESSOR);
    }
    ch_strvec_push(argv, "-smp");
    ch_strvec_pushf(argv, "%" PRIu64, processors);
    ch_strvec_push(argv, "-m");
    ch_strvec_pushf(argv, "%" PRIu64 "M", memory);
    ch_strvec_push(argv, "-object"); /* virtiofsd needs to share the machine's memory */
    ch_strvec_pushf(argv, "memory-backend-memfd,id=memory,share=on,size=%" PRIu64 "M", memory);
}

static void add_devices(bool online, ch_strvec *argv)
{
    ch_strvec_push(argv, "-serial", "stdio", "-device", "virtio-serial-pci,max_ports=8");
    for (int fd = MACHINE_FILES; fd <= MACHINE_OUTPUT; fd++) {
        ch_strvec_push(argv, "-chardev");
        ch_strvec_pushf(argv, "socket,id=fd%d,fd=%d", fd, fd);
        ch_strvec_push(argv, "-device");
        if (fd == MACHINE_FILES)
            ch_strvec_pushf(argv, "vhost-user-fs-pci,chardev=fd%d,tag=" MACHINE_FILES_TAG, fd);
        else
            ch_strvec_pushf(argv, "virtserialport,chardev=fd%d,nr=%d", fd, fd);
    }
    if (online)
        ch_strvec_push(argv, "-netdev", "user,id=out,ipv6=off,net=" MACHINE_NETWORK, "-device",
                       "virtio-net-pci,netdev=out,romfile=");
}

void vm_add_qemu_arguments(const ch_host *host, const ch_plan *plan, const struct vm_parts *parts,
                           const char *const *words, ch_strvec *argv)
{
    CH_AUTO char *for_init = ch_list_join(words, " ");
    ch_strvec_push(argv, parts->qemu, "-nodefaults", "-no-user-config", "-no-reboot", "-display",
                   "none", "-sandbox",
                   "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
                   "-machine", BOARD ",memory-backend=memory", "-accel",
                   parts->emulated ? "tcg" : "kvm", "-cpu", "max");
    add_resources(host, plan, argv);
    add_devices(ch_network_of(host, plan) == CH_NETWORK_OPEN, argv);
    ch_strvec_push(argv, "-kernel", VM_KERNEL_INSIDE, "-initrd", VM_INITRD_INSIDE, "-append");
    ch_strvec_pushf(argv, "console=" CONSOLE " quiet panic=-1 no_timer_check -- %s", for_init);
}
