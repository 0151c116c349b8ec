/* Runs the host's git so that nothing in a project can make it run a program. */
#ifndef CH_GIT_COMMAND_H
#define CH_GIT_COMMAND_H

#include "util/spawn.h"

/* Git runs without the user's variables and settings, and with hooks, fsmonitor, network transports
 * and automatic maintenance switched off. A hostile config can still name filters, diff drivers and
 * signing programs, so only the plumbing commands that start none of those are allowed: see the
 * table in command.c. */
typedef struct git_command {
    const char *const *arguments; /* from the subcommand on */
    const char *git_dir;          /* NULL for a command that needs none, such as init */
    const char *work_tree;        /* also where it starts; may be NULL */
    /* True if we made this repository and no sandbox has used it yet. Any subcommand is then
     * allowed. */
    bool own;
    const char *const *env; /* more variables, as NAME=VALUE */
    ch_stream in, out;
    int seconds; /* 0 waits for ever */
} git_command;

/* As ch_run() and ch_job_start(). */
int git_run(const git_command *command, ch_strbuf *output, ch_error *err);
int git_start(ch_job *job, const git_command *command, ch_error *err);

#endif
