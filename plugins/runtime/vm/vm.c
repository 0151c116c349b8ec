/* The virtual machine runtime: QEMU with KVM, and the plan's files over virtiofs. */
#include "vm.h"

#include "common/kernel/runtime.h"
#include "machine.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

static int find_parts(const ch_host *host, struct vm_parts *parts, ch_error *err)
{
    const char *fix = NULL;
    return vm_find_parts(host, parts, &fix, err) < 0 ? ch_fail_adding(err, "; %s", fix) : 0;
}

static int probe(const ch_host *host, ch_error *err)
{
    return find_parts(host, &(struct vm_parts){0}, err);
}

static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    struct vm_parts parts;
    if (find_parts(host, &parts, err) < 0 || vm_check_limits(host, plan, err) < 0)
        return -1;
    if (!parts.emulated)
        return 0;
    return CH_ADD(host, plan, err, ch_note,
                  .text = "There is no KVM, so the processor is emulated, which is slow.");
}

static int describe_sandbox(CH_UNUSED const ch_host *host, CH_UNUSED const ch_plan *plan,
                            ch_sandbox_facts *facts, CH_UNUSED ch_error *err)
{
    facts->same_kernel = false;
    facts->wall = CH_WALL_VIRTUAL_MACHINE;
    return 0;
}

static int write_sandbox_tree(const ch_host *host, const ch_plan *plan, const ch_launch *how,
                              bool as_root, ch_error *err)
{
    AUTO_TREE struct tree tree = {0};
    CH_AUTO_STRVEC ch_strvec targets = {0};
    if (kernel_begin_tree(host, plan, how, &tree, &targets, err) < 0 ||
        kernel_set_user(&tree, as_root ? 0 : getuid(), as_root ? 0 : getgid(), err) < 0)
        return -1;
    return tree_finish(&tree, err);
}

/* QEMU gets none of the user's files: only virtiofsd has those. */
static int write_qemu_tree(const ch_host *host, const ch_plan *plan, const struct vm_parts *parts,
                           bool online, ch_error *err)
{
    AUTO_TREE struct tree tree = {0};
    const struct system *system = kernel_system(host);
    if (tree_begin(&tree, host->place(plan), MACHINE_QEMU_TREE, NULL, system, online, err) < 0)
        return -1;
    CH_EACH_STRING (path, ch_strvec_list(&system->shown))
        if (tree_add(&tree, "ro", path, path, err) < 0)
            return -1;
    CH_AUTO char *empty = ch_path_join(tree.skeleton, "tmp");
    CH_EACH_STRING (path, ch_strvec_list(&system->hidden))
        if (tree_add(&tree, "ro", empty, path, err) < 0)
            return -1;
    CH_EACH_STRING (path, CH_LIST("/dev/null", "/dev/urandom", parts->emulated ? NULL : "/dev/kvm"))
        if (tree_add(&tree, "device", path, path, err) < 0)
            return -1;
    CH_AUTO char *initrd = ch_format("%s" VM_INITRD_INSIDE, tree.skeleton);
    CH_AUTO char *folder = ch_path_parent(initrd);
    if (ch_make_folders(folder, 0755, err) < 0 ||
        vm_write_initrd(host, parts, online, initrd, err) < 0 ||
        tree_add(&tree, "ro", parts->kernel, VM_KERNEL_INSIDE, err) < 0)
        return -1;
    return tree_finish(&tree, err);
}

static bool is_one_file(int left, int right)
{
    struct stat a, b;
    return fstat(left, &a) == 0 && fstat(right, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static int launch(const ch_host *host, const ch_plan *plan, const ch_launch *how, pid_t *pid,
                  ch_error *err)
{
    struct vm_parts parts;
    bool online = ch_network_of(host, plan) == CH_NETWORK_OPEN;
    /* A side plan, such as one that packs a clone's commits, has no workspace and needs no root. */
    bool as_root =
        ch_setting_on(host, "vm.root") && host->find(plan, ch_mount_kind, CH_ROLE_WORKSPACE);
    if (find_parts(host, &parts, err) < 0 || vm_check_limits(host, plan, err) < 0 ||
        write_sandbox_tree(host, plan, how, as_root, err) < 0 ||
        write_qemu_tree(host, plan, &parts, online, err) < 0)
        return -1;
    const char *const words[] = {as_root ? MACHINE_AS_ROOT : "", online ? MACHINE_ONLINE : "",
                                 is_one_file(how->out, how->err) ? MACHINE_ONE_OUTPUT : "", NULL};
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_pushf(&argv, "%s/vm-start", host->paths->libexec);
    ch_strvec_push(&argv, host->place(plan)->folder, as_root ? "root" : "user", parts.virtiofsd);
    vm_add_qemu_arguments(host, plan, &parts, words, &argv);
    return kernel_spawn(host, plan, how, ch_strvec_list(&argv), pid, err);
}

/* This runtime is optional, so a missing part is a warning only if the user has chosen it. */
static void doctor(const ch_host *host)
{
    struct vm_parts parts;
    const char *fix = NULL;
    ch_error err;
    if (vm_find_parts(host, &parts, &fix, &err) == 0)
        kernel_doctor(host, "the virtual machine",
                      host->keep(host, "--runtime vm is ready, with %s and the kernel %s",
                                 parts.emulated ? "emulation" : "KVM", parts.kernel));
    else if (ch_equal_any_case(ch_setting_text(host, "runtime.name"), "vm"))
        host->finding(host, CH_LEVEL_WARNING, err.message, fix);
    else
        host->finding(
            host, CH_LEVEL_INFO,
            host->keep(host,
                       "the virtual machine is optional, and not set up: %s; for --runtime vm, %s",
                       err.message, fix),
            NULL);
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "vm.kernel", .flags = CH_SETTING_NOT_LOCAL,
               .help = "the kernel that --runtime vm boots, in place of the one in /boot"),
    CH_SETTING(.name = "vm.modules", .flags = CH_SETTING_NOT_LOCAL,
               .help = "the folder of that kernel's modules, if it is not the usual one"),
    CH_SETTING(.name = "vm.emulate", .flags = CH_SETTING_NOT_LOCAL, .type = CH_BOOLEAN,
               .fallback = "false",
               .help = "without KVM, emulate the processor, which is slow and less safe"),
    CH_SETTING(.name = "vm.root", .flags = CH_SETTING_NOT_LOCAL, .type = CH_BOOLEAN,
               .fallback = "false", .help = "run the command as root of the virtual machine"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops, .adjust = adjust, .doctor = doctor, KERNEL_OPS};

static const ch_runtime_ops runtime = {
    .size = sizeof runtime,
    .can = KERNEL_CAN | CH_CAN_LIMIT_MEMORY | CH_CAN_LIMIT_CPU,
    .probe = probe,
    .launch = launch,
    .describe_sandbox = describe_sandbox,
    KERNEL_RUNTIME_OPS,
};

CH_PLUGIN(.kind = CH_KIND_RUNTIME, .order = 60, .name = "vm",
          .help = "a virtual machine with a kernel of its own, on QEMU and KVM",
          .state_size = sizeof(struct kernel_runtime), .settings = settings, .ops = &ops,
          .runtime = &runtime)
