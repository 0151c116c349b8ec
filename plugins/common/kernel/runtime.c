/* The plugin operations that runtimes with their own kernel share. See layout.h. */
#include "runtime.h"

#include "common/engine/userns.h"
#include "common/sandbox/supervisor.h"
#include "common/sandbox/uplink.h"
#include "layout.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/text.h"

#include <sched.h>

#define LOG_NAME "start.log"

enum {
    LOG_LIMIT = 16 << 20,
    LOG_SHOWN = 2000,
};

const struct system *kernel_system(const ch_host *host)
{
    struct kernel_runtime *state = host->state;
    system_survey(&state->system, host->paths);
    return &state->system;
}

int kernel_contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    return CH_FIRST(ch_image, host, plan) ? 0
                                          : system_add_mounts(host, plan, kernel_system(host), err);
}

/* Gives NULL on failure. The pointer lasts until the next call. */
static const stored_image *open_image(const ch_host *host, const ch_image *image, ch_error *err)
{
    struct kernel_runtime *state = host->state;
    state->images = ch_resize(state->images, state->image_count + 1, sizeof *state->images);
    stored_image *new = memset(&state->images[state->image_count], 0, sizeof *new);
    if (image_store_open(host, image->reference, new, err) < 0)
        return NULL;
    state->image_count++;
    return new;
}

/* A first copy from an engine takes a while, so it is made before the banner. */
int kernel_prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_image *image = CH_FIRST(ch_image, host, plan);
    return image && !open_image(host, image, err) ? -1 : 0;
}

void kernel_release(const ch_host *host)
{
    struct kernel_runtime *state = host->state;
    while (state->image_count)
        image_store_close(&state->images[--state->image_count]);
    free(state->images);
    system_free(&state->system);
    paused_free(&state->paused);
}

static void add_mounts(const ch_host *host, const ch_plan *plan, struct tree *tree,
                       ch_strvec *targets)
{
    const ch_mount *outermost = NULL;
    CH_EACH (ch_mount, mount, host, plan) {
        if (outermost && ch_path_below(mount->target, outermost->target)) {
            live_list_mount(&tree->mounts, mount, outermost);
            continue;
        }
        live_list_mount(&tree->mounts, mount, mount);
        outermost = ch_equal(mount->entry.role, CH_ROLE_SYSTEM) ? NULL : mount;
        if (outermost)
            ch_strvec_push(targets, mount->target);
    }
}

int kernel_begin_tree(const ch_host *host, const ch_plan *plan, const ch_launch *launch,
                      struct tree *tree, ch_strvec *targets, ch_error *err)
{
    bool online = ch_network_of(host, plan) == CH_NETWORK_OPEN;
    CH_AUTO_STRVEC ch_strvec env = {0};
    const ch_image *wanted = CH_FIRST(ch_image, host, plan);
    const stored_image *image = wanted ? open_image(host, wanted, err) : NULL;
    if (wanted && !image)
        return -1;
    if (image)
        ch_strvec_extend(&env, ch_strvec_list(&image->environment));
    else
        system_add_environment(kernel_system(host), &env);
    if (tree_begin(tree, host->place(plan), LAYOUT_SANDBOX_TREE, image ? image->root : NULL,
                   image ? NULL : kernel_system(host), online, err) < 0)
        return -1;
    add_mounts(host, plan, tree, targets);
    if (tree_write_strings(tree->skeleton, LAYOUT_GUEST, launch->argv, err) < 0 ||
        tree_write_strings(tree->skeleton, LAYOUT_TARGETS, ch_strvec_list(targets), err) < 0)
        return -1;
    return tree_write_strings(tree->skeleton, LAYOUT_ENVIRONMENT, ch_strvec_list(&env), err);
}

int kernel_set_user(const struct tree *tree, uid_t uid, gid_t gid, ch_error *err)
{
    CH_AUTO char *user = ch_format("%lu", (unsigned long)uid);
    CH_AUTO char *group = ch_format("%lu", (unsigned long)gid);
    return tree_write_strings(tree->skeleton, LAYOUT_USER, CH_LIST(user, group), err);
}

int kernel_spawn(const ch_host *host, const ch_plan *plan, const ch_launch *launch,
                 const char *const *argv, pid_t *pid, ch_error *err)
{
    struct kernel_runtime *state = host->state;
    bool online = ch_network_of(host, plan) == CH_NETWORK_OPEN;
    const char *fix = NULL;
    CH_AUTO char *uplink = online ? uplink_find("this runtime", &fix, err) : ch_copy("none");
    if (!uplink)
        return ch_fail_adding(err, "; %s", fix);
    CH_AUTO_FD int log = ch_open_below(host->place(plan)->folder, LOG_NAME,
                                       O_WRONLY | O_CREAT | O_APPEND, 0600, err);
    int ends[2];
    if (log < 0 || ch_socket_pair(SOCK_STREAM, ends, err) < 0)
        return -1;
    CH_AUTO_FD int ours = ends[0];
    CH_AUTO_FD int theirs = ends[1];
    CH_AUTO_STRVEC ch_strvec words = {0};
    ch_strvec_pushf(&words, "%s/" SUPERVISOR_PROGRAM, host->paths->libexec);
    ch_strvec_push(&words, uplink, online ? "low-ports" : "high-ports", "none");
    ch_strvec_extend(&words, argv);
    ch_process process = {.argv = ch_strvec_list(&words),
                          .clear_env = true,
                          .in = CH_FD(launch->in),
                          .out = CH_FD(launch->out),
                          .err = CH_FD(launch->err),
                          .more = (int[]){log, theirs, -1, -1, -1},
                          .more_count = FD_CONTROL - FD_ASIDE};
    if (ch_spawn(&process, pid, err) < 0)
        return -1;
    state->channel = ch_take_fd(&ours);
    return 0;
}

/* The start program waits for the descriptor, and the first program inside starts the relay. That
 * is much faster than entering the sandbox afterwards, and needs no child process here. */
int kernel_stream(const ch_host *host, const ch_plan *plan, const char *const *argv, int fd,
                  pid_t *pid, ch_error *err)
{
    struct kernel_runtime *state = host->state;
    CH_AUTO_FD int channel = ch_take_fd(&state->channel);
    CH_AUTO char *skeleton =
        ch_format("%s/" LAYOUT_SANDBOX_TREE "/" LAYOUT_SKELETON, host->place(plan)->folder);
    *pid = 0;
    if (tree_write_strings(skeleton, LAYOUT_RELAY, argv, err) < 0)
        return -1;
    (void)ch_send_with_fd(channel, "", 1, fd); /* if the program has ended, its log says why */
    return 0;
}

static bool can_make_namespaces(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(unshare(CLONE_NEWUSER) < 0 || unshare(CLONE_NEWNS) < 0);
    return child > 0 && ch_wait(child) == 0;
}

void kernel_explain(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    ch_error ignored;
    CH_AUTO_STRBUF ch_strbuf log = {0};
    (void)ch_read_below(host->place(plan)->folder, LOG_NAME, LOG_LIMIT, &log, &ignored);
    if (log.length > LOG_SHOWN)
        ch_strbuf_consume(&log, log.length - LOG_SHOWN);
    if (!can_make_namespaces())
        (void)ch_fail(
            err, "this runtime needs user namespaces, and cannot make them here\nTo fix it, %s",
            userns_fix(""));
    else if (log.length && *ch_trim(log.data))
        (void)ch_fail(err, "the sandbox did not start: %s\nRun copilot_here --doctor", log.data);
}

void kernel_doctor(const ch_host *host, const char *title, const char *works)
{
    ch_error err;
    const char *fix = NULL;
    CH_AUTO char *uplink = uplink_find(title, &fix, &err);
    if (!can_make_namespaces())
        host->finding(host, CH_LEVEL_WARNING,
                      host->keep(host, "%s cannot make user namespaces here", title),
                      userns_fix(""));
    else if (!uplink)
        host->finding(host, CH_LEVEL_WARNING, err.message, fix);
    else
        host->finding(host, CH_LEVEL_INFO, works, NULL);
}

/* The first process of the namespaces around the other kernel, or -1. */
static pid_t first_process(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    uint64_t pid;
    if (ch_read_below(host->place(plan)->folder, LAYOUT_PID, LOG_SHOWN, &text, err) <= 0 ||
        !ch_parse_number(ch_strbuf_text(&text), INT32_MAX, &pid))
        return ch_fail(err, "the sandbox's processes cannot be found");
    return (pid_t)pid;
}

int kernel_pause(const ch_host *host, const ch_sandbox *sandbox, bool paused, ch_error *err)
{
    struct kernel_runtime *state = host->state;
    pid_t first = first_process(host, host->plan_of(sandbox), err);
    return first < 0 ? -1 : live_pause(&state->paused, first, paused, err);
}

/* The tree is a shared mount, so a new mount in it reaches the file server's namespace too. */
int kernel_cover(const ch_host *host, const ch_sandbox *sandbox, const ch_mount *const *mounts,
                 ch_error *err)
{
    const ch_plan *plan = host->plan_of(sandbox);
    pid_t first = first_process(host, plan, err);
    CH_AUTO char *root =
        ch_format("%s/" LAYOUT_SANDBOX_TREE "/" LAYOUT_ROOT, host->place(plan)->folder);
    return first < 0 ? -1 : live_cover_below(host, plan, first, root, mounts, err);
}
