/*
 * A named sandbox on disk. Its folder, STATE/sandboxes/NAME, holds:
 *
 *   sandbox.json   the record: its project, runtime and remembered settings, with a "version"
 *   home/          its home
 *   home-files.json  the files that plugins have put there; see lasting_home.h
 *   plugins/       what plugins keep for it (ch_place.lasting)
 *   lock           locked by whoever starts, runs or removes it
 *   monitor.lock   locked by its monitor, in a way that tells others the process ID
 *   monitor        the monitor's socket
 *   messages       what the monitor and its helper programs have said; see messages.h
 *   output         the output of the latest detached command; see output_log.h
 *   stopping       exists once the latest monitor has begun to stop
 *   stop-failed    exists if a plugin failed at the last stop
 */
#ifndef CH_CORE_RECORD_H
#define CH_CORE_RECORD_H

#include "protocol.h"

enum {
    RECORD_VERSION = 1
};

/* For the `check` of a setting. Every other function here takes only names that have passed. */
int record_check_name(const ch_host *host, const char *name, ch_error *err);
/* The path of a file in the sandbox's folder, or with "" that of the folder. The string is never
 * freed. */
const char *record_path(const char *name, const char *file);
/* Adds the names of all named sandboxes, sorted. */
int record_list(ch_strvec *names, ch_error *err);
/* Only `name`, `home` and `lasting` are set. */
ch_place record_place(const char *name);

/* Gives 1, 0 if there is no such sandbox, or -1. */
int record_read(const char *name, cJSON **record, ch_error *err);
int record_write(const char *name, const cJSON *record, ch_error *err);

/* Gives 1 and the descriptor that holds the lock, 0 if another process has it, or -1. The folder
 * is made if it is missing. */
int record_try_lock(const char *name, int *lock, ch_error *err);
bool record_is_locked(const char *name);
/* Marks this process as the sandbox's monitor, until it ends. */
int record_become_monitor(const char *name, ch_error *err);
/* The monitor's process ID, or 0. */
pid_t record_monitor(const char *name);
/* Gives a connection to the monitor, or -1 if none listens. */
int record_connect(const char *name);

#endif
