/* The bubblewrap runtime: the host's own system or a stored image, with no daemon. */
#include "command.h"
#include "common/engine/live.h"
#include "common/engine/userns.h"
#include "common/sandbox/uplink.h"
#include "descriptors.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

#define LOG_NAME "bwrap.log"

enum {
    FIRST_HIGH_PORT = 1024,
    LOG_LIMIT = 1 << 20,
    CHECK_SECONDS = 30
};

/* The image of one sandbox, kept open so that the store does not remove it. */
struct open_image {
    struct open_image *next;
    const ch_plan *plan;
    stored_image stored;
};

struct state {
    struct open_image *images;
    struct system system;
    struct paused paused;
};

static const struct system *system_of(const ch_host *host)
{
    struct state *state = host->state;
    system_survey(&state->system, host->paths);
    return &state->system;
}

static char *find_bwrap(ch_error *err)
{
    char *program = ch_find_program("bwrap");
    if (!program)
        (void)ch_fail(err, "bwrap is not on the PATH; install the package bubblewrap");
    return program;
}

/* Only looks for the program. Testing user namespaces would cost an extra start, so explain() does
 * that after a launch has failed. */
static int probe(const ch_host *host CH_UNUSED, ch_error *err)
{
    CH_AUTO char *program = find_bwrap(err);
    return program ? 0 : -1;
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    if (CH_FIRST(ch_image, host, plan))
        return 0;
    return system_add_mounts(host, plan, system_of(host), err);
}

/* Gives NULL on failure. */
static const stored_image *image_of(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    struct state *state = host->state;
    for (const struct open_image *image = state->images; image; image = image->next)
        if (image->plan == plan)
            return &image->stored;
    CH_AUTO struct open_image *new = ch_alloc(sizeof *new);
    *new = (struct open_image){.next = state->images, .plan = plan};
    if (image_store_open(host, CH_FIRST(ch_image, host, plan)->reference, &new->stored, err) < 0)
        return NULL;
    state->images = CH_TAKE(new);
    return &state->images->stored;
}

/* Opens the image now, before the banner, since the first copy out of a container engine is
 * slow. */
static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    return CH_FIRST(ch_image, host, plan) && !image_of(host, plan, err) ? -1 : 0;
}

static int describe_root(const ch_host *host, const ch_plan *plan, ch_strvec *arguments,
                         ch_strbuf *nested, ch_strvec *env, ch_error *err)
{
    if (CH_FIRST(ch_image, host, plan)) {
        const stored_image *image = image_of(host, plan, err);
        return image ? command_add_image_arguments(host, plan, image, arguments, nested, err) : -1;
    }
    command_add_arguments(host, plan, system_of(host), arguments, nested);
    system_add_environment(system_of(host), env);
    return 0;
}

/* Returns the path of the program that connects the sandbox to the network, or "none" if it is
 * offline. Returns NULL on failure. */
static char *choose_uplink(bool online, ch_error *err)
{
    const char *fix = NULL;
    char *program = online ? uplink_find("bubblewrap", &fix, err) : ch_copy("none");
    if (!program)
        ch_error_suffix(err, "; %s", fix);
    return program;
}

static bool needs_low_ports(const ch_host *host, const ch_plan *plan)
{
    CH_EACH (ch_gate, gate, host, plan)
        if (gate->outbound || (gate->port && gate->port < FIRST_HIGH_PORT))
            return true;
    return false;
}

static int spawn_supervisor(const ch_host *host, const ch_plan *plan, ch_process process,
                            bool online, pid_t *pid, ch_error *err)
{
    CH_AUTO char *log_path = ch_path_join(host->place(plan)->folder, LOG_NAME);
    CH_AUTO char *filter_path = ch_path_join(host->paths->libexec, "bwrap-filter.bpf");
    CH_AUTO_FD int filter = open(filter_path, O_RDONLY | O_CLOEXEC);
    if (filter < 0)
        return ch_fail_errno(err, "the install is incomplete: cannot read %s", filter_path);
    CH_AUTO_FD int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    CH_AUTO_FD int hosts = command_open_hosts(online);
    CH_AUTO_FD int resolver = command_open_resolver(online);
    CH_AUTO_FD int name_services = command_open_name_services();
    if (log < 0 || hosts < 0 || resolver < 0 || name_services < 0)
        return ch_fail_errno(err, "cannot make the sandbox's files");
    const int more[] = {log, filter, hosts, resolver, name_services};
    _Static_assert(FD_ASIDE + CH_COUNT(more) == FD_CONTROL, "see descriptors.h");
    process.more = more;
    process.more_count = CH_COUNT(more);
    return ch_spawn(&process, pid, err);
}

static int launch(const ch_host *host, const ch_plan *plan, const ch_launch *how, pid_t *pid,
                  ch_error *err)
{
    bool online = ch_network_of(host, plan) == CH_NETWORK_OPEN;
    CH_AUTO char *bwrap = find_bwrap(err);
    CH_AUTO char *uplink = bwrap ? choose_uplink(online, err) : NULL;
    if (!uplink)
        return -1;
    CH_AUTO_STRVEC ch_strvec argv = {0};
    CH_AUTO_STRVEC ch_strvec env = {0};
    CH_AUTO_STRVEC ch_strvec arguments = {0};
    CH_AUTO_STRBUF ch_strbuf nested = {0};
    if (describe_root(host, plan, &arguments, &nested, &env, err) < 0)
        return -1;
    CH_AUTO char *list = nested.length ? live_write_list(host->place(plan), "mounts", &nested, err)
                                       : ch_copy("none");
    if (!list)
        return -1;
    ch_strvec_pushf(&argv, "%s/" SUPERVISOR_PROGRAM, host->paths->libexec);
    ch_strvec_push(&argv, uplink, needs_low_ports(host, plan) ? "low-ports" : "high-ports", list,
                   bwrap);
    ch_strvec_extend(&argv, ch_strvec_list(&arguments));
    ch_strvec_extend(&argv, how->argv);
    ch_process process = {.argv = ch_strvec_list(&argv),
                          .env = ch_strvec_list(&env),
                          .clear_env = true,
                          .in = CH_FD(how->in),
                          .out = CH_FD(how->out),
                          .err = CH_FD(how->err)};
    return spawn_supervisor(host, plan, process, online, pid, err);
}

/* Fails unless bwrap can make the namespaces of a sandbox. */
static int try_namespaces(const char *bwrap, ch_error *err)
{
    /* bwrap runs the command, its own --version, only if it could set up the namespaces. */
    const char *const *argv = CH_LIST(bwrap, "--unshare-all", "--unshare-user", "--ro-bind", "/",
                                      "/", "--proc", "/proc", "--", bwrap, "--version");
    if (ch_run(&(ch_process){.argv = argv}, CHECK_SECONDS, NULL, err) == 0)
        return 0;
    return ch_fail_within(err, "bubblewrap cannot make user namespaces here");
}

static void explain(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    ch_error check_error;
    CH_AUTO char *bwrap = find_bwrap(&check_error);
    CH_AUTO char *path = ch_path_join(host->place(plan)->folder, LOG_NAME);
    CH_AUTO_STRBUF ch_strbuf log = {0};
    if (bwrap && try_namespaces(bwrap, &check_error) < 0)
        (void)ch_fail(err, "%.1000s\nTo fix it, %s", check_error.message, userns_fix(""));
    else if (ch_read_file(path, LOG_LIMIT, &log, &check_error) > 0 && log.length &&
             *ch_trim(log.data))
        (void)ch_fail(err, "the sandbox did not start: %s\nRun copilot_here --doctor", log.data);
    if (strstr(ch_strbuf_text(&log), "Unknown option --overlay"))
        (void)ch_fail(err, "an image needs bubblewrap 0.11 or later; install that, or choose "
                           "another runtime with --runtime");
}

static int pause_sandbox(const ch_host *host, const ch_sandbox *sandbox, bool paused, ch_error *err)
{
    struct state *state = host->state;
    return live_pause(&state->paused, host->pid_of(sandbox), paused, err);
}

static void check_version(const ch_host *host, const char *bwrap)
{
    ch_error ignored;
    CH_AUTO_STRBUF ch_strbuf output = {0};
    if (ch_run(&(ch_process){.argv = CH_LIST(bwrap, "--version")}, CHECK_SECONDS, &output,
               &ignored) != 0)
        return;
    const char *version = ch_skip_prefix(ch_trim(output.data), "bubblewrap ");
    if (version && strverscmp(version, "0.12") < 0)
        host->finding(
            host, CH_LEVEL_WARNING,
            host->keep(
                host,
                "bubblewrap %s can follow a symlink while it sets up a sandbox (CVE-2026-87766)",
                version),
            "update bubblewrap to 0.12 or later, unless your distribution has patched this "
            "version");
}

static void doctor(const ch_host *host)
{
    ch_error err;
    CH_AUTO char *bwrap = ch_find_program("bwrap");
    const char *fix = NULL;
    ch_error no_network;
    CH_AUTO char *uplink = uplink_find("bubblewrap", &fix, &no_network);
    if (bwrap)
        check_version(host, bwrap);
    if (!bwrap)
        host->finding(host, CH_LEVEL_INFO, "bubblewrap is not installed", NULL);
    else if (try_namespaces(bwrap, &err) < 0)
        host->finding(host, CH_LEVEL_WARNING, err.message, userns_fix(""));
    else if (!uplink)
        host->finding(host, CH_LEVEL_WARNING, no_network.message, fix);
    else
        host->finding(
            host, CH_LEVEL_INFO,
            host->keep(host, "bubblewrap works, with user namespaces and %s", ch_path_name(uplink)),
            NULL);
}

static void release(const ch_host *host)
{
    struct state *state = host->state;
    while (state->images) {
        CH_AUTO struct open_image *image = state->images;
        state->images = image->next;
        image_store_close(&image->stored);
    }
    system_free(&state->system);
    paused_free(&state->paused);
}

static const ch_ops ops = {.size = sizeof ops,
                           .contribute = contribute,
                           .prepare = prepare,
                           .release = release,
                           .doctor = doctor};

static const ch_runtime_ops runtime = {
    .size = sizeof runtime,
    .can = CH_CAN_READ_ONLY | CH_CAN_NO_NETWORK | CH_CAN_OPEN_NETWORK | CH_CAN_RUN_IMAGE |
           CH_CAN_CHANGE_IMAGE,
    .probe = probe,
    .launch = launch,
    .explain = explain,
    .pause = pause_sandbox,
    .cover_all = live_cover,
    .inspect_image = image_store_inspect,
    .pull_image = image_store_pull,
    .prune_images = image_store_prune,
};

CH_PLUGIN(.kind = CH_KIND_RUNTIME, .order = 30, .name = "bwrap",
          .help = "bubblewrap: the host's system or an image, with no daemon",
          .state_size = sizeof(struct state), .ops = &ops, .runtime = &runtime)
