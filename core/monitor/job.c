#include "job.h"

#include "loop.h"
#include "util/socket.h"
#include "util/strvec.h"
#include "util/tcp.h"

#include <signal.h>

enum {
    CHUNK = 64 << 10,
    KILL_MS = 1000, /* for the leader to report a command that it had to kill */
};

static void stop_watching(int *fd)
{
    if (*fd >= 0)
        loop_watch(NULL, *fd, NULL, NULL);
    ch_close(fd);
}

/* Sends an order to the command's leader. The command can suspend the leader, so if the socket is
 * full the order is dropped. The monitor must never block on it. */
static void order(const struct job *job, enum wire_type type, uint32_t number)
{
    struct wire_header header = {.type = type, .number = number};
    if (job->control >= 0)
        (void)ch_send_with_fd(job->control, &header, sizeof header, -1);
}

static int read_from_leader(CH_UNUSED const ch_host *host, int fd, void *data,
                            CH_UNUSED ch_error *err)
{
    struct job *job = data;
    ssize_t got = read(fd, (char *)&job->report + job->report_length,
                       sizeof job->report - job->report_length);
    if (got < 0 && ch_would_block())
        return 0;
    if (got > 0 && (job->report_length += (size_t)got) < sizeof job->report)
        return 0;
    job->report_length = 0;
    if (got > 0 && job->report.type == WIRE_STOPPED) {
        job->stopped = !job->detached;
        if (job->detached) /* no shell could resume it with `fg` */
            order(job, WIRE_SIGNAL, wire_from_signal(SIGCONT));
        return 0;
    }
    if (got > 0 && job->report.type == WIRE_EXITED)
        job->exit_code = (int)(job->report.number & 0xff);
    stop_watching(&job->control);
    return 0;
}

static int keep_output(CH_UNUSED const ch_host *host, int fd, void *data, CH_UNUSED ch_error *err)
{
    struct job *job = data;
    char chunk[CHUNK];
    ssize_t got = read(fd, chunk, sizeof chunk);
    if (got > 0)
        output_log_append(&job->log, chunk, (size_t)got);
    else if (got == 0 || !ch_would_block())
        stop_watching(&job->output);
    return 0;
}

static int start(struct link *link, struct link_command *command, const char *log_path,
                 struct job *job, ch_error *err)
{
    int *sockets = command->sockets;
    if (wire_socket_pair(&job->control, &sockets[WIRE_CONTROL], err) < 0)
        return -1;
    if (log_path && (wire_socket_pair(&job->input, &sockets[STDIN_FILENO], err) < 0 ||
                     wire_socket_pair(&job->output, &sockets[STDOUT_FILENO], err) < 0 ||
                     output_log_create(&job->log, log_path, err) < 0))
        return -1;
    return link_run(link, command, err);
}

int job_start(struct link *link, struct link_command *command, uint64_t seconds,
              const char *log_path, struct job **job, ch_error *err)
{
    struct job *new = ch_alloc(sizeof *new);
    *new = (struct job){.title = ch_list_join(command->argv, " "),
                        .control = -1,
                        .exit_code = 128 + SIGKILL,
                        .time_limit = seconds ? ch_now_ms() + (int64_t)seconds * 1000 : 0,
                        .detached = log_path != NULL,
                        .input = -1,
                        .output = -1,
                        .log.fd = -1};
    int result = start(link, command, log_path, new, err);
    for (size_t i = 0; i < WIRE_SOCKET_COUNT; i++)
        ch_close(&command->sockets[i]);
    if (result < 0) {
        (void)job_finish(new);
        return -1;
    }
    loop_watch(NULL, new->control, read_from_leader, new);
    if (new->detached)
        loop_watch(NULL, new->output, keep_output, new);
    *job = new;
    return 0;
}

void job_signal(struct job *job, int number)
{
    order(job, WIRE_SIGNAL, wire_from_signal(number));
    if (number != SIGINT && number != SIGTERM && number != SIGHUP && number != SIGQUIT)
        return;
    /* The command may ignore one Ctrl-C. A second one, or any other of these, starts the
     * deadline. */
    if (!job->give_up_at && (number != SIGINT || job->last_signal))
        job->give_up_at = ch_now_ms() + WIRE_GRACE_MS;
    job->last_signal = number;
}

void job_resize(struct job *job, uint32_t size)
{
    order(job, WIRE_RESIZE, size);
}

void job_terminate(struct job *job)
{
    order(job, WIRE_TERMINATE, 0);
    job->time_limit = 0;
    if (!job->give_up_at)
        job->give_up_at = ch_now_ms() + WIRE_GRACE_MS + KILL_MS;
}

void job_hang_up(struct job *job)
{
    job_signal(job, SIGHUP);
    job_signal(job, SIGCONT);
}

/* The leader sees its control socket close, and kills a command that still runs. */
static void abandon(struct job *job)
{
    stop_watching(&job->control);
    stop_watching(&job->output);
}

int64_t job_check_time(struct job *job)
{
    int64_t now = ch_now_ms();
    if (job->time_limit && now >= job->time_limit && job->control >= 0) {
        job->timed_out = true;
        job_terminate(job);
    }
    if (job->give_up_at && now >= job->give_up_at) {
        job->overdue = true;
        if (job->control >= 0 && job->last_signal)
            job->exit_code = 128 + job->last_signal;
        job->give_up_at = 0;
        abandon(job);
    }
    return loop_earlier(job->control >= 0 ? job->time_limit : 0, job->give_up_at);
}

bool job_has_ended(const struct job *job)
{
    return job->control < 0 && job->output < 0;
}

int job_finish(struct job *job)
{
    int exit_code = job->timed_out ? EXIT_TIME_LIMIT : job->exit_code;
    abandon(job);
    ch_close(&job->input);
    if (job->log.fd >= 0)
        output_log_finish(&job->log, exit_code);
    free(job->title);
    free(job);
    return exit_code;
}
