/* Running other programs, always from an argument vector. */
#ifndef CH_UTIL_SPAWN_H
#define CH_UTIL_SPAWN_H

#include "util/strbuf.h"

/* A standard stream of the child. Left as {0}, it is /dev/null. */
typedef struct ch_stream {
    bool given;
    int fd;
} ch_stream;

#define CH_FD(descriptor) ((ch_stream){.given = (descriptor) >= 0, .fd = (descriptor)})

typedef struct ch_process {
    const char *const *argv; /* argv[0] is absolute: see ch_find_program() */
    const char *const *env;  /* changes to our environment: NAME=VALUE sets, NAME unsets */
    bool clear_env;          /* start from an empty environment */
    const char *folder;      /* where it starts; by default "/", which no project controls */
    ch_stream in, out, err;
    const int *more; /* become its descriptors 3, 4, ... */
    size_t more_count;
    bool own_session; /* out of reach of the terminal's signals */
    bool tied;        /* on Linux, killed when we die */
    bool detached;    /* in its own session and not our child: there is nothing to wait for */
} ch_process;

/* Finds a program on the PATH, or gives NULL. copilot_here has taken relative folders, and those in
 * the project, off the PATH before any plugin runs. */
char *ch_find_program(const char *name);

/* Starts the child with default signal handling. Fails if it cannot be executed. */
int ch_spawn(const ch_process *process, pid_t *pid, ch_error *err);
/* Gives the exit code, 128 plus the signal that ended it, or -1. */
int ch_wait(pid_t pid);
int ch_exit_code(int wait_status);

/* A child whose output is being collected. Start it as {0}. */
typedef struct ch_job {
    pid_t pid; /* 0 when none is running */
    int pipes[2];
} ch_job;

enum {
    CH_OUTPUT_LIMIT = 64 << 20
};

/* Starts the child. Its standard output and error are collected, unless `process` redirects
 * them. */
int ch_job_start(ch_job *job, const ch_process *process, ch_error *err);
/* Waits, for ever if `seconds` is 0. Gives the exit code, or -1 on a time-out, past the output
 * limit or when the user interrupts the run. After any code but 0 the error holds the end of the
 * child's standard error. `output` may be NULL. */
int ch_job_finish(ch_job *job, int seconds, ch_strbuf *output, ch_error *err);
/* Kills the child, if one is running. */
void ch_job_cancel(ch_job *job);
/* Starts and finishes a job. */
int ch_run(const ch_process *process, int seconds, ch_strbuf *output, ch_error *err);

#endif
