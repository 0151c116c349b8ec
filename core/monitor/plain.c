#include "plain.h"

#include "base/ui.h"
#include "connection.h"
#include "life_cycle.h"
#include "loop.h"
#include "util/socket.h"
#include "util/text.h"

#include <fcntl.h>
#include <signal.h>

static ch_sandbox *sandbox;
/* The pipe from the runtime's standard error, if the client relays the command's streams; else
 * -1. */
static int runtimes_errors = -1;

static int show_runtimes_errors(CH_UNUSED const ch_host *host, int fd, CH_UNUSED void *data,
                                CH_UNUSED ch_error *err)
{
    char text[4096] = "";
    if (read(fd, text, sizeof text - 1) <= 0)
        loop_watch(NULL, fd, NULL, NULL);
    if (*ch_trim(text))
        ui_say(CH_LEVEL_WARNING, "%s: %s", sandbox->runtime->info->name, text);
    return 0;
}

static int start(enum plain_streams streams, ch_error *err)
{
    if (streams == PLAIN_BY_RUNTIME || streams == PLAIN_TERMINAL_BY_RUNTIME)
        return life_cycle_start(sandbox, (int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                                streams == PLAIN_TERMINAL_BY_RUNTIME, err);
    /* A runtime may use its streams as long as the sandbox runs, so they are never closed. */
    int ends[2];
    int dev_null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (ch_pipe(ends, err) < 0)
        return -1;
    (void)ch_set_blocking(runtimes_errors = ends[0], false);
    loop_watch(NULL, runtimes_errors, show_runtimes_errors, NULL);
    return life_cycle_start(sandbox, (int[]){dev_null, dev_null, ends[1]}, false, err);
}

static int serve(struct connection *connection, enum protocol_type type, const cJSON *body,
                 CH_UNUSED cJSON **result, ch_error *err)
{
    if (type != PROTOCOL_RUN)
        return ch_fail(err, "a plain run has one command, and takes no other request");
    struct link_command command = sandbox_planned_command(sandbox);
    return connection_start_job(connection, sandbox->link, &command, body, NULL, err);
}

/* Returns when the sandbox has ended, or when it is to be ended by force. */
static int supervise(struct connection *client, ch_error *err)
{
    while (!sandbox_has_ended(sandbox) && client->fd >= 0) {
        struct job *job = client->job;
        if (!job && loop_signal())
            return ch_fail(err, "interrupted");
        if (loop_signal())
            job_signal(job, loop_take_signal());
        int64_t deadline = job ? job_check_time(job) : 0;
        if (job && job->overdue)
            return 0;
        connection_report(client);
        if (sandbox_check_link(sandbox, err) < 0 ||
            sandbox_step(sandbox, loop_earlier(deadline, sandbox->link_deadline), err) < 0)
            return -1;
    }
    return 0;
}

static int run(struct connection *client, enum plain_streams streams, ch_error *err)
{
    if (start(streams, err) < 0)
        return -1;
    connection_open(client, client->fd, serve);
    client->terminal_relay = streams == PLAIN_TERMINAL_BY_RUNTIME ? &sandbox->pid : NULL;
    protocol_tell(client->fd, PROTOCOL_READY, 0);
    int result = supervise(client, err);
    struct job *job = CH_TAKE(client->job);
    bool use_jobs_exit_code = job && (job->timed_out || job->overdue);
    if (job && job->timed_out)
        ui_say(CH_LEVEL_WARNING, "the time limit was reached, so the command was stopped");
    int exit_code = job ? job_finish(job) : 0;
    if (result < 0 || use_jobs_exit_code)
        return result < 0 ? -1 : exit_code;
    return sandbox_has_ended(sandbox) ? sandbox->exit_code : 128 + SIGHUP;
}

/* What the plugins say at the end must come after the command's output, on a terminal that is no
 * longer raw. The client closes the connection when that is so. */
static void release_client(struct connection *client, bool await)
{
    if (client->fd >= 0)
        protocol_tell(client->fd, WIRE_EXITED, 0);
    char unread[sizeof(struct wire_header)];
    while (await && client->fd >= 0 && loop_await(client->fd) &&
           read(client->fd, unread, sizeof unread) > 0)
        continue;
    connection_close(client);
}

int plain_monitor(ch_plan *plan, int client, enum plain_streams streams)
{
    ch_error err = {"a plugin failed without saying why"};
    struct connection connection = {.fd = client, .sockets = {-1, -1, -1}};
    int result = life_cycle_prepare(plan, &sandbox, &err);
    if (result == 0)
        result = run(&connection, streams, &err);
    /* A request that arrives while the sandbox closes must not start a command. */
    if (connection.fd >= 0)
        loop_watch(NULL, connection.fd, NULL, NULL);
    sandbox_close(sandbox);
    ui_restore_terminal();
    if (runtimes_errors >= 0)
        (void)show_runtimes_errors(NULL, runtimes_errors, NULL, &err);
    release_client(&connection, runtimes_errors >= 0);
    return life_cycle_stop(plan, result, &err);
}
