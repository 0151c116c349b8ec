/* The parts of the undo plugin. All work on the project's files is left to its helper program. */
#ifndef UNDO_H
#define UNDO_H

#include "common/clone/store.h"
#include "common/git/repository.h"
#include "mount/undo/fields.h"
#include "mount/undo/protocol.h"
#include "util/options.h"
#include "util/spawn.h"

/* Names a sandbox's review. It is in the lasting folder of a named sandbox, and in the private
 * folder of a run whose changes `recover` must apply. */
#define REVIEW_NOTE "undo/review"

/* A private copy whose changes wait to be applied. The strings last until the program ends. */
typedef struct review {
    const char *store;
    const char *name;
    const char *folder;
} review;

/* Which of a private copy's changes to apply. */
typedef struct review_choice {
    const ch_strvec *paths;
    bool exactly; /* a path does not stand for the changes below it */
} review_choice;

typedef struct undo_state {
    /* The snapshot of this run. */
    ch_job job;
    int owner_lock;
    bool owns; /* `owner_lock` is held */
    int count_lock;
    bool counting; /* `count_lock` is held */
    /* The private copy of this run; without one, the review has no name. */
    review review;
    git_repository project;
    ch_strvec roots, copies;
    bool held; /* by --review; otherwise the changes are applied at exit */
    int review_lock;
    bool locked;
} undo_state;

/* ---- store.c: finding a project's store, and running the helper on it */

/* The store for a run in the current folder, and the one that a command there means. */
const char *store_for_run(const ch_host *host);
const char *store_for_command(const ch_host *host);
const char *stores_folder(const ch_host *host);
/* Records what the commands mean from now on: this review or, with NULL, the last snapshot. */
int store_note_run(const ch_host *host, const char *review_name, ch_error *err);
const char *store_last_review(const ch_host *host, const char *store);
/* Adds the fields "hide" for the plan's rules. */
void add_hide_rules(const ch_host *host, const ch_plan *plan, ch_strvec *fields);

int helper_start(const ch_host *host, const char *command, const char *store,
                 const ch_strvec *fields, ch_job *job, ch_error *err);
/* Passes its messages on, and gives 0, HELPER_INCOMPLETE or -1. `answers` may be NULL. */
int helper_finish(const ch_host *host, ch_job *job, ch_strvec *answers, ch_error *err);
int helper_run(const ch_host *host, const char *command, const char *store, const ch_strvec *fields,
               ch_strvec *answers, ch_error *err);

/* ---- snapshot.c: the snapshot around a run on live mounts */

int snapshot_start(const ch_host *host, const ch_plan *plan, ch_error *err);
int snapshot_await(const ch_host *host, ch_error *err);
void snapshot_stop(const ch_host *host, const ch_plan *plan);
int snapshot_before_command(const ch_host *host, const ch_plan *plan, ch_error *err);
void snapshot_after_commands(const ch_host *host, const ch_plan *plan);
void snapshot_recover(const ch_host *host, const ch_place *dead);

/* ---- copy.c: a run on a private copy */

int copy_contribute(const ch_host *host, ch_plan *plan, ch_error *err);
int copy_adjust(const ch_host *host, ch_plan *plan, ch_error *err);
int copy_prefetch(const ch_host *host, ch_plan *plan, ch_error *err);
int copy_prepare(const ch_host *host, ch_plan *plan, ch_error *err);
int copy_start(const ch_host *host, const ch_plan *plan, ch_error *err);
int copy_before_command(const ch_host *host, ch_error *err);
/* Applies or announces the changes. With `last`, the sandbox has ended. */
int copy_conclude(const ch_host *host, bool last, ch_error *err);
int copy_recover(const ch_host *host, const ch_place *dead, ch_error *err);

/* ---- review.c: a private copy once it exists */

review review_named(const ch_host *host, const char *store, const char *name);
/* Reads the REVIEW_NOTE in a folder. False if there is none, or the review is gone. */
bool review_from_note(const ch_host *host, const char *folder, review *item);
bool review_exists(const review *item);
void review_list(const char *store, ch_strvec *names);
/* Gives the descriptor that holds the lock, or -1; errno is EWOULDBLOCK if a run has it. */
int review_lock(const review *item, ch_error *err);
/* False if the copy has no clone. */
bool review_clone(const ch_host *host, const review *item, branch *clone);
/* Notes the clone's history as it is now, and tells whether it has moved since. */
int review_note_history(const ch_host *host, const review *item, ch_error *err);
bool review_has_commits(const ch_host *host, const review *item);
/* Adds the fields that name the review, and what is protected in the project now. */
int review_request(const ch_host *host, const review *item, ch_strvec *fields, ch_error *err);
/* Words for what waits in it, or "". */
const char *review_summary(const ch_host *host, const review *item, ch_error *err);
/* Applies the chosen changes or, if no path is chosen, all changes and the commits. With
 * `may_remove`, a copy that then holds nothing more is removed. Gives 0, HELPER_INCOMPLETE or -1.
 */
int review_apply(const ch_host *host, const review *item, const review_choice *chosen,
                 bool may_remove, ch_error *err);
int review_remove(const review *item, ch_error *err);
/* Whether a sandbox on another machine may still have changes for it. */
bool review_awaits_changes(const review *item);

/* ---- protected.c: what a live mount would protect */

/* Adds the fields "protected" and "unsearched" for the project of a review with this info. */
int protected_list(const ch_host *host, const ch_strvec *info, ch_strvec *fields, ch_error *err);

/* ---- commands.c */

ch_command_function command_show_changes, command_list_snapshots, command_undo, command_apply,
    command_discard;

#endif
