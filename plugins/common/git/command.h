/* Runs the host's git so that nothing in a project can make it run a program. */
#ifndef CH_GIT_COMMAND_H
#define CH_GIT_COMMAND_H

#include "util/spawn.h"

/*
 * Git gets none of the user's variables and settings, and no hooks, monitor, transport or
 * housekeeping. A hostile config can still name filters, drivers and signers, so only plumbing that
 * starts none of those is let through: see the table in command.c.
 */
typedef struct git_command {
    const char *const *arguments; /* from the subcommand on */
    const char *git_dir;          /* NULL for a command that needs none, such as init */
    const char *work_tree;        /* also where it starts; may be NULL */
    /* We made this repository and no sandbox has had it yet, so any subcommand will do. */
    bool own;
    const char *const *env; /* more variables, as NAME=VALUE */
    ch_stream in, out;
    int seconds; /* 0 waits for ever */
} git_command;

/* As ch_run() and ch_job_start(). */
int git_run(const git_command *command, ch_strbuf *output, ch_error *err);
int git_start(ch_job *job, const git_command *command, ch_error *err);

#endif
