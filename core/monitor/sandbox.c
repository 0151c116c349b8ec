#include "sandbox.h"

#include "base/paths.h"
#include "command_line/builtin.h"
#include "copy/copy.h"
#include "loop.h"
#include "plan/check.h"
#include "plan/freeze.h"
#include "plan/plan.h"
#include "plan/runtimes.h"
#include "util/entries.h"
#include "util/spawn.h"
#include "util/text.h"

#include <signal.h>
#include <sys/wait.h>

enum {
    START_LIMIT_MS = 15 * 60 * 1000, /* Podman may first copy a large image for this user */
    EXIT_LIMIT_MS = 5 * 1000,        /* for the runtime's process to exit after the guest */
};

static struct list opened;

static bool is_on_engine(const ch_sandbox *sandbox)
{
    return sandbox->runtime->runtime->can & CH_IS_ENGINE;
}

static int choose_link(ch_sandbox *sandbox, struct link_setup *setup, ch_error *err)
{
    const ch_runtime_ops *ops = sandbox->runtime->runtime;
    const char *forced = ch_getenv("COPILOT_HERE_GATES");
    if (forced && !ch_equal_any_case(forced, "stream"))
        return ch_fail(err, "COPILOT_HERE_GATES is \"%s\"; set it to \"stream\", or unset it",
                       forced);
    ch_sandbox_facts facts;
    if (runtimes_describe_sandbox(sandbox->runtime, sandbox->plan, &facts, err) < 0)
        return -1;
    setup->architecture = sandbox->architecture = facts.architecture;
    facts.same_kernel &= !runtimes_needs_copies(sandbox->runtime);
    bool is_engine = is_on_engine(sandbox) && ops->describe_engine;
    setup->stream = sandbox->streams = !facts.same_kernel || (forced && (is_engine || ops->stream));
    if (setup->stream && !ops->stream)
        return ch_fail(err, "the runtime %s has no stream to reach its sandbox by",
                       sandbox->runtime->info->name);
    return 0;
}

int sandbox_open(ch_plan *plan, const struct plugin *runtime, ch_sandbox **sandbox, ch_error *err)
{
    ch_sandbox *new = *sandbox = keep_alloc(sizeof *new);
    *new = (ch_sandbox){.plan = plan, .runtime = runtime};
    list_add(&opened, new);
    struct link_setup setup = {
        .place = &plan->place, .libexec = paths.libexec, .architecture = HOST_ARCH};
    if (check_plan(plan, runtime, true, err) < 0 || loop_catch_signals(err) < 0 ||
        choose_link(new, &setup, err) < 0 || link_open(&setup, &new->link, err) < 0)
        return -1;
    const char *guest = link_guest_program(new->link);
    if (guest && CH_ADD(builtin_host(), plan, err, ch_mount, .entry.role = CH_ROLE_LAUNCHER,
                        .source = guest, .target = CH_SANDBOX_GUEST) < 0)
        return -1;
    return freeze_plan(plan, err);
}

bool sandbox_has_ended(ch_sandbox *sandbox)
{
    int status;
    if (sandbox->pid > 0 && waitpid(sandbox->pid, &status, WNOHANG) > 0) {
        sandbox->exit_code = ch_exit_code(status);
        sandbox->pid = 0;
    }
    return sandbox->pid <= 0;
}

int sandbox_step(ch_sandbox *sandbox, int64_t deadline, ch_error *err)
{
    int64_t left = deadline - ch_now_ms();
    bool linked = sandbox->link && sandbox->state != LINK_CLOSED;
    if (loop_once(linked ? link_descriptor(sandbox->link) : -1,
                  !deadline  ? -1
                  : left > 0 ? (int)left
                             : 0,
                  err) < 0)
        return -1;
    return linked ? link_receive(sandbox->link, &sandbox->state, err) : 0;
}

static int start_stream(ch_sandbox *sandbox, ch_error *err)
{
    const char *const *argv;
    CH_AUTO_FD int fd = -1;
    if (link_stream_end(sandbox->link, &argv, &fd, err) < 0)
        return -1;
    return sandbox->runtime->runtime->stream(&sandbox->runtime->host, sandbox->plan, argv, fd,
                                             &sandbox->stream_pid, err);
}

static int await_guest(ch_sandbox *sandbox, ch_error *err)
{
    const struct plugin *runtime = sandbox->runtime;
    int64_t deadline = ch_now_ms() + START_LIMIT_MS;
    while (sandbox->state != LINK_UP && !sandbox_has_ended(sandbox) && ch_now_ms() < deadline) {
        if (loop_signal())
            return ch_fail(err, "interrupted");
        if (sandbox_step(sandbox, deadline, err) < 0)
            return -1;
        if (sandbox->state == LINK_CLOSED && deadline > ch_now_ms() + EXIT_LIMIT_MS)
            deadline = ch_now_ms() + EXIT_LIMIT_MS;
    }
    if (sandbox->state == LINK_UP)
        return 0;
    if (!sandbox_has_ended(sandbox))
        return ch_fail(err, "the sandbox on %s never answered; try copilot_here --doctor",
                       runtime->info->name);
    (void)ch_fail(err, "%s ended with %d before the sandbox was up; try copilot_here --doctor",
                  runtime->info->name, sandbox->exit_code);
    if (runtime->runtime->explain)
        runtime->runtime->explain(&runtime->host, sandbox->plan, err);
    return -1;
}

int sandbox_launch(ch_sandbox *sandbox, const int streams[3], bool terminal, ch_error *err)
{
    const struct plugin *runtime = sandbox->runtime;
    ch_launch launch = {.size = sizeof launch,
                        .argv = link_guest_argv(sandbox->link),
                        .in = streams[0],
                        .out = streams[1],
                        .err = streams[2],
                        .terminal = terminal};
    if (copy_begin(sandbox->plan, runtime, sandbox->architecture, err) < 0 ||
        runtime->runtime->launch(&runtime->host, sandbox->plan, &launch, &sandbox->pid, err) < 0)
        return -1;
    sandbox->launched = true;
    if ((sandbox->streams && start_stream(sandbox, err) < 0) || await_guest(sandbox, err) < 0)
        return -1;
    PLAN_EACH (ch_mount, mount, sandbox->plan)
        if (is_on_engine(sandbox) && !mount->in_volume &&
            link_check_mount(sandbox->link, mount, err) < 0)
            return -1;
    return 0;
}

struct link_command sandbox_planned_command(ch_sandbox *sandbox)
{
    const ch_command *command = PLAN_FIRST(ch_command, sandbox->plan);
    const ch_workdir *workdir = PLAN_FIRST(ch_workdir, sandbox->plan);
    size_t count = 0;
    PLAN_EACH (ch_variable, variable, sandbox->plan)
        count++;
    if (!sandbox->variables) {
        ch_variable *next = sandbox->variables = keep_alloc((count + 1) * sizeof *next);
        PLAN_EACH (ch_variable, variable, sandbox->plan)
            *next++ = *variable;
    }
    return (struct link_command){.argv = command ? command->argv : NULL,
                                 .folder = workdir ? workdir->path : CH_SANDBOX_HOME,
                                 .variables = sandbox->variables,
                                 .variable_count = count,
                                 .sockets = {-1, -1, -1, -1},
                                 .main = true};
}

int sandbox_run(ch_sandbox *sandbox, ch_error *err)
{
    struct link_command command = sandbox_planned_command(sandbox);
    return command.argv ? link_run(sandbox->link, &command, err) : 0;
}

/* If the link is a Unix socket, its closing means that the guest has exited, and the runtime may
 * take as long as it needs to deliver the output. If the link is a stream through the runtime, it
 * may have broken while the sandbox still runs, so the sandbox gets a deadline. */
int sandbox_check_link(ch_sandbox *sandbox, ch_error *err)
{
    if (sandbox->streams && sandbox->state == LINK_CLOSED && !sandbox->link_deadline)
        sandbox->link_deadline = ch_now_ms() + WIRE_GRACE_MS;
    if (sandbox->link_deadline && ch_now_ms() >= sandbox->link_deadline)
        return ch_fail(err, "the link to the sandbox broke, so it was stopped");
    return 0;
}

int sandbox_wait(ch_sandbox *sandbox, ch_error *err)
{
    while (!sandbox_has_ended(sandbox)) {
        if (loop_signal())
            return ch_fail(err, "interrupted");
        if (sandbox_check_link(sandbox, err) < 0 ||
            sandbox_step(sandbox, sandbox->link_deadline, err) < 0)
            return -1;
    }
    return 0;
}

/* Gives whether the guest is known to have gone. */
static bool end_guest(ch_sandbox *sandbox)
{
    ch_error ignored;
    /* A runtime that is killed while it starts a sandbox can leave idle processes behind. So it may
     * finish: the guest then finds the socket closed, and exits. */
    bool will_end = (sandbox->state != LINK_WAITING || !sandbox->streams) && !sandbox->paused;
    if (sandbox_has_ended(sandbox) && sandbox->state == LINK_UP)
        (void)link_receive(sandbox->link, &sandbox->state, &ignored);
    bool gone = sandbox_has_ended(sandbox) && sandbox->state == LINK_CLOSED;
    link_close(CH_TAKE(sandbox->link));
    sandbox->state = LINK_CLOSED;
    int64_t deadline = ch_now_ms() + EXIT_LIMIT_MS;
    while (will_end && !sandbox_has_ended(sandbox) && ch_now_ms() < deadline)
        (void)sandbox_step(sandbox, deadline, &ignored);
    return gone;
}

static void end_child(pid_t *pid)
{
    if (*pid > 0) {
        kill(*pid, SIGKILL);
        ch_wait(*pid);
    }
    *pid = 0;
}

void sandbox_close(ch_sandbox *sandbox)
{
    if (!sandbox || !sandbox->link)
        return;
    bool starting = sandbox->launched && sandbox->state == LINK_WAITING;
    bool gone = end_guest(sandbox);
    /* An engine goes on creating a container after its client was killed, and does not find that
     * container by name until it has finished. So removing it now may miss it. */
    bool client_killed = !sandbox_has_ended(sandbox) || sandbox->exit_code > 128;
    sandbox->plan->needs_recovery = starting && is_on_engine(sandbox) && client_killed;
    end_child(&sandbox->pid);
    end_child(&sandbox->stream_pid);
    const struct plugin *runtime = sandbox->runtime;
    if (sandbox->launched && runtime->runtime->finish)
        runtime->runtime->finish(&runtime->host, sandbox->plan, !gone);
}

void sandbox_close_all(void)
{
    EACH (ch_sandbox, sandbox, &opened)
        sandbox_close(sandbox);
}
