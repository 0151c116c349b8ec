/* Emulates the system calls that deal with user IDs and file owners. Every file really belongs to
 * the sandbox's user. chown() only records the new owner in an extended attribute, and stat()
 * reports that. A file without the attribute seems to belong to the caller. */
#include "calls.h"

#include "../share.h"
#include "common/image/layout.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

enum {
    LIST_LIMIT = 16 << 20,
    STATX_UID_OFFSET = 20 /* of stx_uid in struct statx; the GID follows it, as in struct stat */
};

struct owner {
    uint32_t user, group;
};

static ch_strvec user_mounts;
static uid_t real_user;

void read_shared_list(const char *name, ch_strvec *lines)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error ignored;
    (void)ch_read_below(CH_SANDBOX_SHARE, name, LIST_LIMIT, &text, &ignored);
    ch_strvec_split(lines, ch_strbuf_text(&text), "\n");
}

void calls_set_up(void)
{
    real_user = getuid();
    read_shared_list(SUDO_USER_MOUNTS, &user_mounts);
}

/* ---- The tracee's memory --------------------------------------------------------------------- */

static uint64_t argument(const struct tracee *tracee, int position)
{
    return tracee->arguments[position - 1];
}

/* Docker's seccomp profile may refuse process_vm_readv(), but a tracer may open this file. */
static int open_memory(const struct tracee *tracee)
{
    CH_AUTO char *path = ch_format("/proc/%d/mem", (int)tracee->id);
    return open(path, O_RDWR | O_CLOEXEC);
}

static ssize_t read_memory(const struct tracee *tracee, uint64_t address, void *bytes, size_t size)
{
    CH_AUTO_FD int memory = open_memory(tracee);
    return pread(memory, bytes, size, (off_t)address);
}

static long write_memory(const struct tracee *tracee, uint64_t address, const void *bytes,
                         size_t size)
{
    CH_AUTO_FD int memory = open_memory(tracee);
    return pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size ? 0 : -EFAULT;
}

/* ---- Users and groups ------------------------------------------------------------------------ */

static struct ids *ids_of(struct tracee *tracee)
{
    return tracee->call->of_group ? &tracee->identity.group : &tracee->identity.user;
}

static bool is_root(const struct tracee *tracee)
{
    return tracee->identity.user.effective == 0;
}

static uint32_t id_at(const struct tracee *tracee, int position)
{
    return (uint32_t)argument(tracee, position);
}

static long get_real(struct tracee *tracee)
{
    return ids_of(tracee)->real;
}

static long get_effective(struct tracee *tracee)
{
    return ids_of(tracee)->effective;
}

static long get_all(struct tracee *tracee)
{
    struct ids *ids = ids_of(tracee);
    uint32_t *values[] = {&ids->real, &ids->effective, &ids->saved};
    for (size_t i = 0; i < CH_COUNT(values); i++)
        if (write_memory(tracee, tracee->arguments[i], values[i], sizeof(uint32_t)) < 0)
            return -EFAULT;
    return 0;
}

static long set_one(struct tracee *tracee)
{
    return ids_set_one(ids_of(tracee), is_root(tracee), id_at(tracee, 1));
}

static long set_pair(struct tracee *tracee)
{
    return ids_set_pair(ids_of(tracee), is_root(tracee), id_at(tracee, 1), id_at(tracee, 2));
}

static long set_all(struct tracee *tracee)
{
    const struct ids wanted = {id_at(tracee, 1), id_at(tracee, 2), id_at(tracee, 3)};
    return ids_set_all(ids_of(tracee), is_root(tracee), wanted);
}

/* setfsuid() and setfsgid() change nothing, except with the special ID BECOME_ROOT. */
static long set_for_files(struct tracee *tracee)
{
    if (id_at(tracee, 1) != BECOME_ROOT)
        return ids_of(tracee)->effective;
    tracee->identity = (struct identity){0};
    return BECOME_ROOT;
}

static long get_groups(struct tracee *tracee)
{
    struct identity *identity = &tracee->identity;
    uint32_t room = id_at(tracee, 1);
    if (room && room < identity->group_count)
        return -EINVAL;
    size_t size = room ? identity->group_count * sizeof(uint32_t) : 0;
    return write_memory(tracee, argument(tracee, 2), identity->groups, size) < 0
               ? -EFAULT
               : (long)identity->group_count;
}

static long set_groups(struct tracee *tracee)
{
    if (!is_root(tracee))
        return -EPERM;
    struct identity *identity = &tracee->identity;
    identity->group_count = id_at(tracee, 1) < GROUP_LIMIT ? id_at(tracee, 1) : GROUP_LIMIT;
    size_t size = identity->group_count * sizeof(uint32_t);
    return read_memory(tracee, argument(tracee, 2), identity->groups, size) < 0 ? -EFAULT : 0;
}

static long succeed(CH_UNUSED struct tracee *tracee)
{
    return 0;
}

/* Corrects the result of SO_PEERCRED, which databases use to authenticate local clients. Each sudo
 * has its own tracer, so the fake IDs of a peer under another tracer are unknown. Such a peer is
 * reported with the caller's own IDs. */
static void amend_peer(struct tracee *tracee)
{
    struct ucred peer;
    if (id_at(tracee, 2) != SOL_SOCKET || id_at(tracee, 3) != SO_PEERCRED ||
        read_memory(tracee, argument(tracee, 4), &peer, sizeof peer) != sizeof peer)
        return;
    CH_AUTO char *path = ch_format("/proc/%d/status", (int)peer.pid);
    CH_AUTO_STRBUF ch_strbuf status = {0};
    ch_error ignored;
    if (ch_read_file(path, LIST_LIMIT, &status, &ignored) <= 0 ||
        strstr(ch_strbuf_text(&status), "\nTracerPid:\t0\n"))
        return;
    const struct tracee *other = tracee_find(peer.pid);
    const struct identity *identity = other ? &other->identity : &tracee->identity;
    peer.uid = identity->user.effective;
    peer.gid = identity->group.effective;
    (void)write_memory(tracee, argument(tracee, 4), &peer, sizeof peer);
}

/* ---- Owners of files ------------------------------------------------------------------------- */

/* The file that the call is about, as a path that works in the tracer; or NULL. */
static char *file_of(const struct tracee *tracee, bool *follow)
{
    const struct call *call = tracee->call;
    char name[PATH_MAX + 1] = "";
    if (call->path && argument(tracee, call->path) &&
        read_memory(tracee, argument(tracee, call->path), name, PATH_MAX) <= 0)
        return NULL;
    bool no_follow =
        call->on_symlink || (call->flags && (id_at(tracee, call->flags) & AT_SYMLINK_NOFOLLOW));
    *follow = !no_follow || !*name;
    const char *own = ch_skip_prefix(name, "/proc/self/");
    if (own)
        return ch_format("/proc/%d/%s", (int)tracee->id, own);
    if (*name == '/')
        return ch_copy(name);
    int folder = call->folder ? (int)argument(tracee, call->folder) : AT_FDCWD;
    CH_AUTO char *start = folder == AT_FDCWD ? ch_format("/proc/%d/cwd", (int)tracee->id)
                                             : ch_format("/proc/%d/fd/%d", (int)tracee->id, folder);
    return ch_path_join(start, name);
}

static bool read_owner(const char *path, bool follow, struct owner *owner)
{
    char text[32] = "";
    if ((follow ? getxattr : lgetxattr)(path, IMAGE_OWNER_ATTRIBUTE, text, sizeof text - 1) <= 0)
        return false;
    char *rest;
    owner->user = (uint32_t)strtoul(text, &rest, 10);
    owner->group = *rest ? (uint32_t)strtoul(rest + 1, NULL, 10) : 0;
    return true;
}

/* Whether the file is in one of the user's own mounts, whose files must be left as they are. */
static bool is_users_file(const char *path)
{
    CH_AUTO char *real = realpath(path, NULL);
    CH_EACH_STRING (mount, ch_strvec_list(&user_mounts))
        if (!real || ch_path_below(real, mount))
            return true;
    return false;
}

/* Setting an attribute needs write permission, which chown() does not. */
static void record_owner(const char *path, mode_t mode, struct owner owner)
{
    CH_AUTO char *text = ch_format("%u:%u", owner.user, owner.group);
    bool read_only = !(mode & S_IWUSR) && chmod(path, mode | S_IWUSR) == 0;
    if (owner.user || owner.group)
        (void)setxattr(path, IMAGE_OWNER_ATTRIBUTE, text, strlen(text), 0);
    else
        (void)removexattr(path, IMAGE_OWNER_ATTRIBUTE);
    if (read_only)
        (void)chmod(path, mode);
}

static struct owner caller_as_owner(const struct tracee *tracee)
{
    return (struct owner){tracee->identity.user.effective, tracee->identity.group.effective};
}

static long change_owner(struct tracee *tracee)
{
    bool follow;
    struct stat status;
    CH_AUTO char *path = file_of(tracee, &follow);
    if (!path)
        return 0;
    if ((follow ? stat : lstat)(path, &status) < 0)
        return -errno;
    struct owner owner = caller_as_owner(tracee);
    bool recorded = read_owner(path, follow, &owner);
    uint32_t user = id_at(tracee, tracee->call->data);
    uint32_t group = id_at(tracee, tracee->call->data + 1);
    owner.user = user == ID_UNCHANGED ? owner.user : user;
    owner.group = group == ID_UNCHANGED ? owner.group : group;
    if ((recorded || owner.user || owner.group) && !S_ISLNK(status.st_mode) && !is_users_file(path))
        record_owner(path, status.st_mode & 07777, owner);
    return 0;
}

/* A real root may write to a file whatever its mode. */
static void allow_writing(struct tracee *tracee)
{
    bool follow;
    struct stat status;
    CH_AUTO char *path = is_root(tracee) ? file_of(tracee, &follow) : NULL;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        !(status.st_mode & S_IWUSR) && !is_users_file(path))
        (void)chmod(path, (status.st_mode & 07777) | S_IWUSR);
}

static void amend_owner(struct tracee *tracee, size_t offset)
{
    uint64_t address = argument(tracee, tracee->call->data) + offset;
    struct owner owner;
    if (read_memory(tracee, address, &owner, sizeof owner) != sizeof owner ||
        owner.user != real_user)
        return;
    bool follow;
    CH_AUTO char *path = file_of(tracee, &follow);
    if (!path || !read_owner(path, follow, &owner))
        owner = caller_as_owner(tracee);
    (void)write_memory(tracee, address, &owner, sizeof owner);
}

static void amend_stat(struct tracee *tracee)
{
    amend_owner(tracee, offsetof(struct stat, st_uid));
}

static void amend_statx(struct tracee *tracee)
{
    amend_owner(tracee, STATX_UID_OFFSET);
}

const struct call calls[] = {
    {SYS_getuid, get_real},
    {SYS_getgid, get_real, .of_group = true},
    {SYS_geteuid, get_effective},
    {SYS_getegid, get_effective, .of_group = true},
    {SYS_getresuid, get_all},
    {SYS_getresgid, get_all, .of_group = true},
    {SYS_setuid, set_one},
    {SYS_setgid, set_one, .of_group = true},
    {SYS_setreuid, set_pair},
    {SYS_setregid, set_pair, .of_group = true},
    {SYS_setresuid, set_all},
    {SYS_setresgid, set_all, .of_group = true},
    {SYS_setfsuid, set_for_files},
    {SYS_setfsgid, set_for_files, .of_group = true},
    {SYS_getgroups, get_groups},
    {SYS_setgroups, set_groups},
    {SYS_capset, succeed},
    {SYS_getsockopt, .amend = amend_peer},
    {SYS_fchown, change_owner, .folder = 1, .data = 2},
    {SYS_fchownat, change_owner, .folder = 1, .path = 2, .data = 3, .flags = 5},
    {SYS_fstat, .amend = amend_stat, .folder = 1, .data = 2},
    {SYS_newfstatat, .amend = amend_stat, .folder = 1, .path = 2, .data = 3, .flags = 4},
    {SYS_statx, .amend = amend_statx, .folder = 1, .path = 2, .flags = 3, .data = 5},
    {SYS_openat, .prepare = allow_writing, .folder = 1, .path = 2, .open_flags = 3},
#ifdef SYS_chown
    {SYS_open, .prepare = allow_writing, .path = 1, .open_flags = 2},
    {SYS_chown, change_owner, .path = 1, .data = 2},
    {SYS_lchown, change_owner, .path = 1, .data = 2, .on_symlink = true},
    {SYS_stat, .amend = amend_stat, .path = 1, .data = 2},
    {SYS_lstat, .amend = amend_stat, .path = 1, .data = 2, .on_symlink = true},
#endif
};
const size_t call_count = CH_COUNT(calls);
