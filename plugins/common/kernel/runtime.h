/*
 * What the runtimes with a kernel of their own share; layout.h has the whole picture. Each keeps a
 * `struct kernel_runtime` as its state, and has its own `probe` and `launch`.
 */
#ifndef CH_KERNEL_RUNTIME_H
#define CH_KERNEL_RUNTIME_H

#include "common/engine/live.h"
#include "common/image/store.h"
#include "tree.h"

struct kernel_runtime {
    struct system system;
    struct paused paused;
    stored_image *images; /* kept open, so that the store does not remove them */
    size_t image_count;
    int channel; /* to the start program, between `launch` and `stream` */
};

/* The host's system folders. */
const struct system *kernel_system(const ch_host *host);
/* Describes the sandbox's file tree; the caller must still call tree_finish(). Adds the targets of
 * the plan's outermost mounts to `targets`. */
int kernel_begin_tree(const ch_host *host, const ch_plan *plan, const ch_launch *launch,
                      struct tree *tree, ch_strvec *targets, ch_error *err);
/* Writes the IDs that the guest is to have into the tree. */
int kernel_set_user(const struct tree *tree, uid_t uid, gid_t gid, ch_error *err);
/* Runs `argv`, the runtime's start program, under the supervisor. */
int kernel_spawn(const ch_host *host, const ch_plan *plan, const ch_launch *launch,
                 const char *const *argv, pid_t *pid, ch_error *err);
/* For --doctor: warns if no sandbox could start or have a network, or else says `works`. */
void kernel_doctor(const ch_host *host, const char *title, const char *works);

/* Operations of the plugin. */
int kernel_contribute(const ch_host *host, ch_plan *plan, ch_error *err);
int kernel_prepare(const ch_host *host, ch_plan *plan, ch_error *err);
void kernel_release(const ch_host *host);
int kernel_stream(const ch_host *host, const ch_plan *plan, const char *const *argv, int fd,
                  pid_t *pid, ch_error *err);
void kernel_explain(const ch_host *host, const ch_plan *plan, ch_error *err);
int kernel_pause(const ch_host *host, const ch_sandbox *sandbox, bool paused, ch_error *err);
int kernel_cover(const ch_host *host, const ch_sandbox *sandbox, const ch_mount *const *mounts,
                 ch_error *err);

#define KERNEL_CAN                                                                                 \
    (CH_CAN_READ_ONLY | CH_CAN_NO_NETWORK | CH_CAN_OPEN_NETWORK | CH_CAN_RUN_IMAGE |               \
     CH_ONLY_IF_NAMED)
#define KERNEL_OPS                                                                                 \
    .contribute = kernel_contribute, .prepare = kernel_prepare, .release = kernel_release
#define KERNEL_RUNTIME_OPS                                                                         \
    .stream = kernel_stream, .explain = kernel_explain, .pause = kernel_pause,                     \
    .cover_all = kernel_cover, .inspect_image = image_store_inspect,                               \
    .pull_image = image_store_pull, .prune_images = image_store_prune

#endif
