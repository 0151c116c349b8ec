#include "named.h"

#include "base/ui.h"
#include "command_line/request.h"
#include "copy/copy.h"
#include "life_cycle.h"
#include "loop.h"
#include "messages.h"
#include "peer.h"
#include "plan/plan.h"
#include "plan/planning.h"
#include "plan/shape.h"
#include "record.h"
#include "requests.h"
#include "settings/settings.h"
#include "util/file.h"
#include "util/socket.h"
#include "util/tcp.h"
#include "variables.h"

enum {
    CLIENT_LIMIT = 2 * WIRE_COMMAND_LIMIT,
    SEND_AGAIN_MS = 50, /* for an answer that the socket had no room for */
};

static struct list connections;
static int listener = -1;

static void add_client(int fd)
{
    struct connection *connection = ch_alloc(sizeof *connection);
    connection_open(connection, fd, requests_serve);
    list_add(&connections, connection);
}

static int accept_client(CH_UNUSED const ch_host *host, int fd, CH_UNUSED void *data,
                         CH_UNUSED ch_error *err)
{
    CH_AUTO_FD int client = ch_accept(fd);
    if (client < 0)
        return 0;
    if (!peer_is_users_own(client))
        protocol_refuse(client, "only its user can reach a sandbox's monitor, and not from inside "
                                "a sandbox or a container; run this on the host");
    else if (connections.count >= CLIENT_LIMIT)
        protocol_refuse(client, "the sandbox has too many clients; end one first");
    else
        add_client(ch_take_fd(&client));
    return 0;
}

static int start_listening(ch_error *err)
{
    const char *path = record_path(named.name, "monitor");
    (void)unlink(path);
    /* Each client needs several descriptors, for its connection and its command's streams. */
    (void)ch_room_for_sockets(8 * (size_t)CLIENT_LIMIT);
    if ((listener = ch_unix_listen(path, err)) < 0)
        return -1;
    if (chmod(path, 0600) < 0 || ch_set_blocking(listener, false) < 0)
        return ch_fail_errno(err, "cannot set up %s", path);
    loop_watch(NULL, listener, accept_client, NULL);
    return 0;
}

static void stop_listening(void)
{
    if (listener < 0)
        return;
    (void)ch_write_file(record_path(named.name, "stopping"), "", 0600, false, &(ch_error){0});
    (void)unlink(record_path(named.name, "monitor"));
    loop_watch(NULL, listener, NULL, NULL);
    ch_close(&listener);
}

/* Fetches the changes to copied files, and calls each plugin's `after_command`. Gives whether all
 * of that succeeded. */
static bool call_after_command(void)
{
    ch_error err;
    if (copy_fetch(&named.sandbox->plan->place, &err) < 0) {
        ui_say(CH_LEVEL_FAULT, "%s", err.message);
        return false;
    }
    bool clean = true;
    for (size_t i = active_plugins.count; i-- > 0;) {
        const struct plugin *plugin = active_plugins.items[i];
        if (plugin->ops->after_command &&
            plugin->ops->after_command(&plugin->host, named.sandbox, (uint32_t)named.jobs.count,
                                       &err) < 0) {
            ui_say(CH_LEVEL_FAULT, "%s", err.message);
            clean = false;
        }
    }
    return clean;
}

/* Ends a job and tells its clients the exit code. If the sandbox is stopping, `after_command` is
 * skipped, since the plugins' `stop` follows at once. */
static void finish_job(struct job *job)
{
    list_remove(&named.jobs, job);
    if (job->timed_out)
        ui_say(CH_LEVEL_WARNING, "the time limit was reached, so the command was stopped");
    if (!named.stopping && !call_after_command())
        job->exit_code = EXIT_OURS;
    if (named.latest_detached == job)
        named.latest_detached = NULL;
    CH_AUTO int *waiting = ch_resize(NULL, connections.count + 1, sizeof *waiting);
    size_t count = 0;
    EACH (struct connection, connection, &connections) {
        if (connection->job == job && connection->fd >= 0)
            waiting[count++] = connection->fd;
        connection->job = connection->job == job ? NULL : connection->job;
    }
    int exit_code = job_finish(job);
    while (count > 0)
        protocol_tell(waiting[--count], WIRE_EXITED, (uint32_t)exit_code);
}

/* A command in the foreground does not outlive its client. Gives the next deadline, or 0. */
static int64_t tend_connections(void)
{
    int64_t deadline = 0;
    for (size_t i = connections.count; i-- > 0;) {
        struct connection *connection = connections.items[i];
        connection_report(connection);
        if (connection->unsent.length)
            deadline = ch_now_ms() + SEND_AGAIN_MS;
        if (connection->fd >= 0)
            continue;
        if (connection->job && !connection->job->detached)
            job_hang_up(connection->job);
        list_remove(&connections, connection);
        free(connection);
    }
    return deadline;
}

/* Gives a job that has ended, or else NULL and the next deadline. */
static struct job *tend_jobs(int64_t *deadline)
{
    EACH (struct job, job, &named.jobs) {
        if (named.stopping && !job->give_up_at && !job_has_ended(job))
            job_terminate(job);
        *deadline = loop_earlier(*deadline, job_check_time(job));
        if (job_has_ended(job))
            return job;
    }
    return NULL;
}

/* Gives when to look again, or 0. */
static int64_t stop_if_idle(int64_t *idle_since)
{
    const ch_value *limit = settings_own_value("sandbox.idle_time");
    if (!limit->number || named.jobs.count || named.stopping)
        return 0;
    int64_t deadline = *idle_since + (int64_t)limit->number * 1000;
    if (ch_now_ms() < deadline)
        return deadline;
    if (connections.count)
        return 0; /* a client may be about to start a command, and its leaving wakes us */
    *idle_since = ch_now_ms();
    named.stopping = requests_is_idle();
    if (named.stopping)
        ui_say(CH_LEVEL_INFO, "the sandbox %s stopped, as it was idle for %s", named.name,
               limit->text);
    return *idle_since + (int64_t)limit->number * 1000;
}

static int supervise(ch_error *err)
{
    ch_sandbox *sandbox = named.sandbox;
    for (int64_t idle_since = ch_now_ms();;) {
        if (loop_failure(err) < 0)
            return -1;
        if (sandbox_has_ended(sandbox) || sandbox->state != LINK_UP)
            return ch_fail(err,
                           "the sandbox %s ended by itself. Its home is kept, and the next "
                           "command with --in %s starts it again",
                           named.name, named.name);
        if (loop_take_signal())
            named.stopping = true;
        int64_t deadline = tend_connections();
        deadline = loop_earlier(deadline, stop_if_idle(&idle_since));
        if (named.stopping)
            stop_listening();
        struct job *ended = tend_jobs(&deadline);
        if (ended) {
            finish_job(ended);
            idle_since = ch_now_ms();
            continue;
        }
        if (named.stopping && named.jobs.count == 0)
            return 0;
        messages_limit();
        if (sandbox_step(sandbox, deadline, err) < 0)
            return -1;
    }
}

/* A pipe that we inherited would keep the user's script waiting for as long as we run. */
static void close_inherited_descriptors(void)
{
    ch_error ignored;
    CH_AUTO_STRVEC ch_strvec numbers = {0};
    (void)ch_list_folder("/dev/fd", &numbers, &ignored);
    CH_EACH_STRING (number, ch_strvec_list(&numbers)) {
        int fd = (int)strtol(number, NULL, 10);
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            (void)close(fd);
    }
}

/* Points our standard streams away from the user's own. Helper programs that start in `prefetch`
 * inherit them, and would otherwise hold them open. */
static int redirect_standard_streams(const struct named_start *start, int dev_null, ch_error *err)
{
    close_inherited_descriptors();
    (void)dup2(dev_null, STDOUT_FILENO);
    if (start->agent_optional)
        (void)dup2(dev_null, STDIN_FILENO);
    if (start->progress < 0)
        return messages_redirect(start->name, err);
    (void)dup2(start->progress, STDERR_FILENO);
    (void)close(start->progress);
    return 0;
}

static int start_sandbox(const struct named_start *start, int dev_null, ch_error *err)
{
    const ch_plan *plan = named.sandbox->plan;
    if (request.exec)
        shape_drop_missing_sign_ins(plan, &named.shape);
    if (start->agent_optional)
        request.agent = NULL; /* for the banner */
    PLAN_EACH (ch_gate, gate, plan) {
        CH_AUTO char *port = shape_port(gate);
        ch_strvec_push(&named.ports, port);
    }
    protocol_add_list(named.record, "ports", ch_strvec_list(&named.ports));
    (void)dup2(dev_null, STDIN_FILENO);
    (void)unlink(record_path(named.name, "stop-failed"));
    if (messages_redirect(named.name, err) < 0 ||
        life_cycle_start(named.sandbox, (int[]){dev_null, dev_null, STDERR_FILENO}, false, err) <
            0 ||
        record_write(named.name, named.record, err) < 0)
        return -1;
    return start_listening(err);
}

static void dismiss_clients(void)
{
    named.stopping = true;
    while (named.jobs.count)
        finish_job(named.jobs.items[0]);
    EACH (struct connection, connection, &connections)
        connection_close(connection);
    (void)tend_connections();
}

int named_monitor(ch_plan *plan, const struct named_start *start)
{
    ch_error err = {"a plugin failed without saying why"};
    CH_AUTO_FD int dev_null = open("/dev/null", O_RDWR | O_CLOEXEC);
    named.name = start->name;
    named.record = start->record;
    shape_describe(plan, &named.shape);
    variables_note_planned(plan);
    if (redirect_standard_streams(start, dev_null, &err) < 0 ||
        record_become_monitor(named.name, &err) < 0 ||
        life_cycle_prepare(plan, &named.sandbox, &err) < 0) {
        bool retry = start->agent_optional && !loop_signal();
        sandbox_close(named.sandbox);
        int exit_code = life_cycle_stop(plan, -1, retry ? NULL : &err);
        return retry ? EXIT_AGENT_NOT_READY : exit_code;
    }
    int result = start_sandbox(start, dev_null, &err);
    if (result == 0) {
        add_client(start->client);
        protocol_tell(start->client, PROTOCOL_READY, 0);
        result = supervise(&err);
    }
    stop_listening();
    sandbox_close(named.sandbox);
    if (result < 0 && !loop_signal())
        ui_say(CH_LEVEL_FAULT, "%s", err.message);
    dismiss_clients();
    int exit_code = life_cycle_stop(plan, result, NULL);
    if (exit_code != 0)
        (void)ch_write_file(record_path(named.name, "stop-failed"), "", 0600, false, &err);
    return exit_code;
}
