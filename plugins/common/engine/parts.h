/*
 * Functions that the files of the engine library share. plugin.h documents those that are runtime
 * operations.
 */
#ifndef CH_ENGINE_PARTS_H
#define CH_ENGINE_PARTS_H

#include "engine.h"

/* ---- client.c: reaching the engine ---- */

/* Finds the CLI and its endpoint, once. Call it before anything else in this file. */
int engine_locate(const ch_host *host, ch_error *err);
/* The endpoint's path if it is a Unix socket, or NULL. */
const char *engine_socket(const struct engine *engine);
/* Runs the CLI with these arguments, as ch_run() does, but returns only 0 or -1. */
int engine_call(const ch_host *host, const char *const *words, ch_strbuf *output, ch_error *err);
/* Sends an HTTP GET to the engine's socket, which takes a millisecond where the CLI takes fifty.
 * Returns the HTTP status, or -1. */
int engine_get(const struct engine *engine, const char *path, ch_strbuf *body, ch_error *err);
/* Returns the CLI's error output on one line, without prefixes, log lines and hints at --help. */
char *engine_tidy(const char *complaint);

/* ---- cache.c: answers that are slow to get ---- */

/* A text that changes whenever the file does. */
char *engine_stamp(const char *path);
/* Returns the value that engine_remember() cached for this engine within the last day, under the
 * same name and stamp, or NULL. */
cJSON *engine_recall(const ch_host *host, const char *name, const char *stamp);
void engine_remember(const ch_host *host, const char *name, const char *stamp, const cJSON *value);

/* ---- facts.c ---- */

/* Fills in the engine's facts, from the cache unless they must be `fresh`. */
int engine_learn(const ch_host *host, bool fresh, ch_error *err);
int engine_probe(const ch_host *host, ch_error *err);
int engine_describe(const ch_host *host, ch_engine *description, ch_error *err);

/* ---- mountinfo.c ---- */

/* Adds the mount points that we see. Without /proc there are none. */
void engine_list_mounts(ch_strvec *points);
/* Whether the process has, at this path, the very folder that we have. */
bool engine_shares_folder(pid_t pid, const char *path);

/* ---- oci_runtime.c ---- */

/* The OCI runtime that the settings ask for this plan, or NULL. */
const char *engine_oci_runtime(const ch_host *host, const ch_plan *plan);
bool engine_uses_gvisor(const ch_host *host, const ch_plan *plan);
int engine_describe_sandbox(const ch_host *host, const ch_plan *plan, ch_sandbox_facts *facts,
                            ch_error *err);

/* ---- arguments.c ---- */

int engine_run_arguments(const ch_host *host, const ch_plan *plan, const ch_launch *launch,
                         ch_strvec *argv, ch_error *err);
/* The start of any `run`, with the engine's unsafe defaults turned off. */
void engine_begin_run(const struct engine *engine, const char *network, ch_strvec *argv);
void engine_add_bind(ch_strvec *argv, const char *source, const char *target, bool writable);
const char *engine_detach_flag(const struct engine *engine);
char *engine_container(const char *id);

/* ---- account.c ---- */

/* Adds the host name, the user's groups and the size of /dev/shm. */
void engine_add_account(const ch_host *host, const ch_plan *plan, ch_strvec *argv);

/* ---- run.c ---- */

int engine_launch(const ch_host *host, const ch_plan *plan, const ch_launch *launch, pid_t *pid,
                  ch_error *err);
int engine_stream(const ch_host *host, const ch_plan *plan, const char *const *argv, int fd,
                  pid_t *pid, ch_error *err);
void engine_explain(const ch_host *host, const ch_plan *plan, ch_error *err);
void engine_finish(const ch_host *host, const ch_plan *plan, bool force);

/* ---- clear.c ---- */

/* Notes in the place which engine is about to get a container, for engine_recover(). Gives
 * the descriptor of a lock, which the CLI must hold as long as it runs, or -1. */
int engine_mark(const ch_host *host, const ch_place *place, ch_error *err);
/* Removes the place's container, if there is one. `selector` may be NULL. */
int engine_remove(const ch_host *host, const ch_place *place, const char *selector, ch_error *err);

/* ---- diagnose.c ---- */

/* Finds out why the plan did not start, given what the CLI said, and replaces the error. */
void engine_diagnose(const ch_host *host, const ch_plan *plan, const char *complaint,
                     ch_error *err);

/* ---- images.c ---- */

int engine_inspect(const ch_host *host, const char *reference, ch_image_facts *facts,
                   ch_error *err);
int engine_pull(const ch_host *host, const char *reference, ch_error *err);
int engine_build(const ch_host *host, const ch_build *build, ch_error *err);
void engine_prune(const ch_host *host, const char *repository, const char *keep, uint32_t days);

#endif
