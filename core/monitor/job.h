/* A job is one command that runs in the sandbox, as the monitor sees it. */
#ifndef CH_CORE_JOB_H
#define CH_CORE_JOB_H

#include "link/link.h"
#include "output_log.h"

enum {
    EXIT_TIME_LIMIT = 124 /* the exit code that timeout(1) uses */
};

struct job {
    char *title;
    int control; /* to the command's leader in the sandbox; -1 once it has ended */
    /* The leader's next message, of which `report_length` bytes have come. */
    struct wire_header report;
    size_t report_length;
    int exit_code;
    int last_signal;
    int64_t time_limit; /* when it is told to end, or 0 */
    int64_t give_up_at; /* when we stop waiting for it to end, or 0 */
    bool timed_out;     /* `time_limit` has passed */
    bool overdue;       /* `give_up_at` has passed */
    bool stopped;       /* it is suspended, and its client has not been told yet */
    /* A detached job's terminal stays with the monitor. */
    bool detached;
    int input, output;
    struct output_log log;
};

/* Starts the command, with a time limit unless `seconds` is 0. With a `log_path` the job is
 * detached, and the command's sockets are made here. */
int job_start(struct link *link, struct link_command *command, uint64_t seconds,
              const char *log_path, struct job **job, ch_error *err);
/* A signal from the user. After any that asks for the end, the command has ten seconds. */
void job_signal(struct job *job, int number);
void job_resize(struct job *job, uint32_t size);
/* Ends the command and all that it started, gently at first. */
void job_terminate(struct job *job);
/* Acts on the deadlines that have passed, and gives the next one, or 0. */
int64_t job_check_time(struct job *job);
/* Its client has gone: the command gets a hang-up, as from a closed terminal. */
void job_hang_up(struct job *job);
bool job_has_ended(const struct job *job);
/* Gives the exit code, which a detached job's log also gets, and frees the job. */
int job_finish(struct job *job);

#endif
