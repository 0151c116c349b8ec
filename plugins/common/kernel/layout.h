/*
 * How a sandbox with a kernel of its own starts, and the files that each step leaves for the next.
 *
 * 1. The plugin writes the files below into the place's folder, and runs the supervisor that
 *    bubblewrap has too, which relays the standard streams and adds the uplink (runtime.h).
 * 2. The supervisor runs the runtime's start program. That makes new namespaces and mounts the
 *    plan's files as one tree, so the host's kernel enforces what is hidden or read-only. It then
 *    starts the other kernel, which is served that tree and nothing else (start.h).
 * 3. The first program on that kernel drops its privileges, and runs the guest and the guest's
 *    relay (inside.h).
 */
#ifndef CH_KERNEL_LAYOUT_H
#define CH_KERNEL_LAYOUT_H

/* In the place's folder. */
#define LAYOUT_SANDBOX_TREE "tree"
#define LAYOUT_PID "pid" /* of the first process in the new namespaces */

/* In the folder of a tree. */
#define LAYOUT_SKELETON "skeleton" /* laid over the image, or the whole root if there is none */
#define LAYOUT_IMAGE "image"       /* a symlink to the image's root, if there is one */
#define LAYOUT_MOUNTS "mounts"     /* in the format of common/engine/mount_list.h */
#define LAYOUT_ROOT "root"         /* where the tree is mounted */

/* In the sandbox. Each holds strings that end in NUL. */
#define LAYOUT_GUEST "/.start/guest"
#define LAYOUT_RELAY "/.start/relay"
#define LAYOUT_ENVIRONMENT "/.start/environment"
#define LAYOUT_USER "/.start/user"       /* the UID and the GID */
#define LAYOUT_TARGETS "/.start/targets" /* the targets of the outermost mounts */

/* What the other kernel keeps in its own memory, since sockets and locks work best there. */
#define LAYOUT_TEMPORARY_FOLDERS CH_LIST("/tmp", "/run", "/var/tmp")

/* The GID that a file shows when its group on the host is not mapped into the sandbox. If the guest
 * is in this group, the sandbox's kernel allows the access, and the host's kernel decides by the
 * user's real supplementary groups. */
enum {
    LAYOUT_UNMAPPED_GROUP = 65534
};

#endif
