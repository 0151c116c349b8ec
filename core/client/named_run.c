#include "named_run.h"

#include "base/paths.h"
#include "base/ui.h"
#include "command_line/request.h"
#include "join.h"
#include "monitor/life_cycle.h"
#include "monitor/loop.h"
#include "monitor/messages.h"
#include "monitor/named.h"
#include "monitor/record.h"
#include "plain_run.h"
#include "plan/planning.h"
#include "settings/remembered.h"
#include "util/file.h"
#include "util/socket.h"

#include <signal.h>

enum {
    RETRY_MS = 20,
    NOTICE_AFTER_MS = 3000,
    MESSAGES_CHECK_MS = 100,
};

/* A monitor that this process has forked. */
struct child {
    pid_t pid; /* 0 in the monitor itself */
    int connection;
    int progress; /* the master of the terminal on which it shows its slow steps, or -1 */
};

struct run {
    char **argv;
    ch_plan *plan; /* NULL until it is built */
    int lock;
    bool is_monitor;
    int exit_code;
};

/* Waits until we either have a connection to the running sandbox, or hold its lock. */
static int connect_or_lock(int *monitor, int *lock, ch_error *err)
{
    for (int waited = 0; (*monitor = record_connect(request.sandbox)) < 0; waited += RETRY_MS) {
        int locked = record_try_lock(request.sandbox, lock, err);
        if (locked)
            return locked < 0 ? -1 : 0;
        if (waited == NOTICE_AFTER_MS)
            ui_say(CH_LEVEL_INFO, "waiting for the sandbox %s, which is starting or stopping",
                   request.sandbox);
        (void)loop_poll(NULL, 0, RETRY_MS);
        if (loop_signal())
            return ch_fail(err, "interrupted");
    }
    return 0;
}

/* Executes this program again. Another process has changed the sandbox's remembered settings since
 * the command line was parsed with them. */
static int start_over(char **argv, ch_error *err)
{
    if (chdir(paths_started_in()) == 0)
        execv(paths.program, argv);
    return ch_fail_errno(err, "cannot run %s again", paths.program);
}

/* Gives the side of the progress terminal that the monitor writes to, or -1. */
static int open_progress(int *master)
{
    *master = isatty(STDERR_FILENO) ? posix_openpt(O_RDWR | O_NOCTTY) : -1;
    if (*master < 0)
        return -1;
    (void)fcntl(*master, F_SETFD, FD_CLOEXEC);
    (void)ch_set_blocking(*master, false);
    const char *name = grantpt(*master) == 0 && unlockpt(*master) == 0 ? ptsname(*master) : NULL;
    return name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
}

static void show_progress(struct child *child)
{
    char bytes[4096];
    ssize_t got = 0;
    while (child->progress >= 0 && (got = read(child->progress, bytes, sizeof bytes)) > 0)
        (void)ch_write_all(STDERR_FILENO, bytes, (size_t)got);
    if (got == 0 || errno != EAGAIN)
        ch_close(&child->progress);
    messages_show(request.sandbox);
}

/* Gives 0 once the sandbox is up, or else the monitor's exit code, or -1. */
static int await_start(struct child *child, ch_error *err)
{
    while (!client_await(child->pid, child->connection, child->progress, MESSAGES_CHECK_MS))
        show_progress(child);
    int exit_code = client_receive_ready(child->connection) ? 0 : client_reap(child->pid, err);
    show_progress(child);
    ch_close(&child->progress);
    return exit_code;
}

/* In the monitor: waits until the client has built its own plan and got any approval. Then builds a
 * plan that includes the agent, with no messages. */
static int plan_with_optional_agent(struct run *run, int client, cJSON **record)
{
    ch_error ignored;
    if (!loop_await(client) || !client_receive_ready(client))
        return -1;
    CH_AUTO_FD int dev_null = open("/dev/null", O_RDWR | O_CLOEXEC);
    (void)dup2(dev_null, STDERR_FILENO);
    request_offer_agent();
    if (planning_build(&run->plan, &ignored) < 0 || !request.agent)
        return -1;
    *record = remembered_make_record(run->plan);
    return 0;
}

static int fork_monitor(struct run *run, bool agent_optional, struct child *child, ch_error *err)
{
    CH_AUTO_FD int progress = open_progress(&child->progress);
    if (life_cycle_fork(&child->pid, &child->connection, err) < 0)
        return -1;
    if (child->pid > 0)
        return 0;
    ch_close(&child->progress);
    struct named_start start = {.name = request.sandbox,
                                .record = agent_optional ? NULL : remembered_make_record(run->plan),
                                .client = ch_take_fd(&child->connection),
                                .progress = ch_take_fd(&progress),
                                .agent_optional = agent_optional};
    run->is_monitor = true;
    run->exit_code =
        agent_optional && plan_with_optional_agent(run, start.client, &start.record) < 0
            ? EXIT_AGENT_NOT_READY
            : named_monitor(run->plan, &start);
    return 0;
}

/* A start that failed before the record was written leaves no sandbox. */
static void discard_if_new(int *lock)
{
    ch_error ignored;
    if (*lock >= 0 && !ch_exists(record_path(request.sandbox, "sandbox.json")))
        (void)ch_remove_tree(record_path(request.sandbox, ""), &ignored);
    ch_close(lock);
}

static enum join_outcome start_once(struct run *run, bool agent_optional, ch_error *err)
{
    struct child child;
    if ((!agent_optional && !run->plan && planning_build(&run->plan, err) < 0) ||
        fork_monitor(run, agent_optional, &child, err) < 0)
        return JOIN_FAILED;
    if (run->is_monitor)
        return JOIN_DONE;
    CH_AUTO_FD int connection = child.connection;
    if (agent_optional && planning_build(&run->plan, err) < 0) {
        ch_close(&connection);
        (void)client_reap(child.pid, &(ch_error){0});
        return JOIN_FAILED;
    }
    if (agent_optional)
        protocol_tell(connection, PROTOCOL_READY, 0);
    run->exit_code = await_start(&child, err);
    if (agent_optional && run->exit_code == EXIT_AGENT_NOT_READY)
        return JOIN_AGAIN;
    if (run->exit_code != 0)
        return run->exit_code < 0 ? JOIN_FAILED : JOIN_DONE;
    ch_close(&run->lock); /* the monitor has it too */
    return join_sandbox(connection, run->plan,
                        agent_optional ? JOIN_AS_STARTER_WITH_AGENT : JOIN_AS_STARTER,
                        &run->exit_code, err);
}

/* A sandbox that --exec starts also gets the agent, if that is ready, so that the agent can join it
 * later. Plugins can build only one plan in a process. So the first monitor is forked before the
 * client plans, and tries a plan with the agent. If that fails, a second monitor runs the client's
 * plan. */
static enum join_outcome start(struct run *run, ch_error *err)
{
    if (!run->plan && planning_get_approval(err) < 0)
        return JOIN_FAILED;
    enum join_outcome outcome = JOIN_AGAIN;
    if (!run->plan && !request.agent && declared_agents.count)
        outcome = start_once(run, true, err);
    return outcome == JOIN_AGAIN ? start_once(run, false, err) : outcome;
}

static enum join_outcome attempt(struct run *run, ch_error *err)
{
    CH_AUTO_FD int monitor = -1;
    if (connect_or_lock(&monitor, &run->lock, err) < 0 ||
        (remembered_is_outdated(request.sandbox) && start_over(run->argv, err) < 0))
        return JOIN_FAILED;
    if (monitor < 0)
        return start(run, err);
    if (!run->plan && planning_build(&run->plan, err) < 0)
        return JOIN_FAILED;
    return join_sandbox(monitor, run->plan, JOIN_LATER, &run->exit_code, err);
}

int named_run(char **argv, ch_error *err)
{
    struct run run = {.argv = argv, .lock = -1};
    enum join_outcome outcome = loop_catch_signals(err) < 0 ? JOIN_FAILED : JOIN_AGAIN;
    while (outcome == JOIN_AGAIN)
        outcome = attempt(&run, err);
    if (run.is_monitor)
        return run.exit_code; /* it keeps the lock until it has cleared its run away */
    discard_if_new(&run.lock);
    if (outcome == JOIN_FAILED)
        return loop_signal() ? 128 + loop_signal() : -1;
    return run.exit_code;
}
