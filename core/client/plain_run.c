#include "plain_run.h"

#include "base/ui.h"
#include "command_line/request.h"
#include "foreground.h"
#include "monitor/life_cycle.h"
#include "monitor/loop.h"
#include "monitor/plain.h"
#include "plan/place.h"
#include "plan/runtimes.h"
#include "settings/settings.h"

#include <signal.h>
#include <sys/wait.h>

bool client_await(pid_t monitor, int fd, int other_fd, int milliseconds)
{
    struct pollfd waits[] = {{.fd = fd, .events = POLLIN}, {.fd = other_fd, .events = POLLIN}};
    if (loop_signal())
        (void)kill(monitor, loop_take_signal());
    (void)loop_poll(waits, CH_COUNT(waits), milliseconds);
    return waits[0].revents != 0;
}

bool client_receive_ready(int connection)
{
    struct wire_header header;
    CH_AUTO_FD int unused = -1;
    return wire_receive(connection, 0, &header, NULL, &unused) > 0 && header.type == PROTOCOL_READY;
}

int client_reap(pid_t monitor, ch_error *err)
{
    int status = 0;
    while (waitpid(monitor, &status, WNOHANG) == 0)
        (void)client_await(monitor, -1, -1, -1);
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    place_clear_dead();
    return ch_fail(err, "the sandbox's monitor was killed by signal %d, so the sandbox has stopped",
                   WTERMSIG(status));
}

cJSON *client_new_request(void)
{
    const ch_value *limit = settings_own_value("run.time_limit");
    cJSON *body = cJSON_CreateObject();
    cJSON_AddNumberToObject(body, "time_limit", limit ? (double)limit->number : 0);
    return body;
}

static enum plain_streams choose_streams(void)
{
    if (!request.terminal)
        return isatty(STDIN_FILENO) || isatty(STDOUT_FILENO) || isatty(STDERR_FILENO)
                   ? PLAIN_PIPES_BY_CLIENT
                   : PLAIN_BY_RUNTIME;
    return runtimes_chosen()->info->abi_minor == 0 ? PLAIN_TERMINAL_BY_RUNTIME
                                                   : PLAIN_TERMINAL_BY_CLIENT;
}

static int serve(pid_t monitor, int connection, enum plain_streams streams, ch_error *err)
{
    while (!client_await(monitor, connection, -1, -1))
        continue;
    if (!client_receive_ready(connection))
        return 0;
    CH_AUTO_JSON cJSON *body = client_new_request();
    int ignored; /* the monitor's own exit code also covers the plugins' last steps */
    return foreground_run(connection, body,
                          streams == PLAIN_TERMINAL_BY_CLIENT ? FOREGROUND_TERMINAL
                          : streams == PLAIN_PIPES_BY_CLIENT  ? FOREGROUND_PIPES
                                                              : FOREGROUND_NONE,
                          &ignored, err);
}

int plain_run(ch_plan *plan, ch_error *err)
{
    enum plain_streams streams = choose_streams();
    pid_t monitor;
    int connection;
    if (life_cycle_fork(&monitor, &connection, err) < 0)
        return -1;
    if (monitor == 0)
        return plain_monitor(plan, connection, streams);
    bool failed = serve(monitor, connection, streams, err) < 0;
    ch_close(&connection);
    int exit_code = client_reap(monitor, err);
    /* The monitor has called each plugin's `release`. _exit() keeps main() from doing that
     * again. */
    if (exit_code >= 0 && !failed)
        _exit(exit_code);
    return -1;
}
