/* What the files of the undo plugin share. Each project has a store: a private folder that holds
 * its snapshots and its private copies. A private copy is called a review in this code. The plugin
 * leaves all reading and writing of the project's files to the program undo-helper. */
#ifndef UNDO_H
#define UNDO_H

#include "common/clone/store.h"
#include "common/git/repository.h"
#include "mount/undo/fields.h"
#include "mount/undo/protocol.h"
#include "util/options.h"
#include "util/spawn.h"

/* A file that names the store and the review that a sandbox uses. A named sandbox has one in
 * place->lasting. A run whose changes are applied at exit has one in place->folder, so that
 * `recover` can apply them if the run is killed. */
#define REVIEW_NOTE "undo/review"

/* A private copy whose changes have not been applied yet. The strings stay valid until the program
 * ends. */
typedef struct review {
    const char *store;
    const char *name;
    const char *folder;
} review;

/* Which of a private copy's changes to apply. */
typedef struct review_choice {
    const ch_strvec *paths; /* absolute; an empty list selects all changes */
    bool exactly;           /* select only these paths, and not the changes below them */
} review_choice;

typedef struct undo_state {
    /* The snapshot of this run. */
    ch_job job;          /* the helper, while it takes a snapshot or counts the changes */
    int owner_lock;      /* tells the helper that this sandbox is still running */
    bool has_owner_lock; /* `owner_lock` is held */
    int count_lock;      /* makes a new command wait until the changes are counted */
    bool has_count_lock; /* `count_lock` is held */
    /* The private copy of this run. `review.name` is NULL if the run has none. */
    review review;
    git_repository project;
    ch_strvec roots, copies; /* the folders that are copied, and each one's copy */
    bool waits_for_apply;    /* the changes wait for --apply; if false, they are applied at exit */
    int review_lock;
    bool has_review_lock; /* `review_lock` is held */
} undo_state;

/* ---- store.c: finding a project's store, and running the helper on it */

/* store_for_run() returns the store that a run in the current folder writes to. store_for_command()
 * returns the store that --undo and the like use there, which is that of the folder's last run.
 * stores_folder() returns the folder that holds all stores. */
const char *store_for_run(const ch_host *host);
const char *store_for_command(const ch_host *host);
const char *stores_folder(const ch_host *host);
/* Records what --show-changes and the like refer to by default from now on: this review or, if
 * `review_name` is NULL, the last snapshot. */
int store_note_run(const ch_host *host, const char *review_name, ch_error *err);
const char *store_last_review(const ch_host *host, const char *store);
/* Adds a "hide" field for each pattern that the plan hides, and a "hidden" field for copilot_here's
 * own state folder. */
void add_hide_rules(const ch_host *host, const ch_plan *plan, ch_strvec *fields);

int helper_start(const ch_host *host, const char *command, const char *store,
                 const ch_strvec *fields, ch_job *job, ch_error *err);
/* Waits for the helper and shows its messages to the user. Its results go to `answers`, which may
 * be NULL. Returns 0, HELPER_INCOMPLETE or -1. */
int helper_finish(const ch_host *host, ch_job *job, ch_strvec *answers, ch_error *err);
int helper_run(const ch_host *host, const char *command, const char *store, const ch_strvec *fields,
               ch_strvec *answers, ch_error *err);

/* ---- snapshot.c: snapshots of the folders that a run writes to directly */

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
/* With --review, tells the user what the copy holds. Otherwise applies its changes. If
 * `sandbox_ended`, a copy with nothing left to apply is removed. */
int copy_conclude(const ch_host *host, bool sandbox_ended, ch_error *err);
int copy_recover(const ch_host *host, const ch_place *dead, ch_error *err);

/* ---- review.c: finding, locking, applying and removing a private copy */

review review_named(const ch_host *host, const char *store, const char *name);
/* Reads the REVIEW_NOTE in a folder. False if there is none, or the review is gone. */
bool review_from_note(const ch_host *host, const char *folder, review *item);
bool review_exists(const review *item);
void review_list(const char *store, ch_strvec *names);
/* Returns a descriptor that holds the copy's lock, or -1. errno is EWOULDBLOCK if a running sandbox
 * is using the copy. */
int review_lock(const review *item, ch_error *err);
/* Loads the git clone that serves as the copy's .git. Returns false if the copy has none. */
bool review_clone(const ch_host *host, const review *item, branch *clone);
/* review_note_history() records the present state of the clone's reflogs. review_has_commits()
 * tells whether they have changed since, as they do with any commit, stash or checkout. */
int review_note_history(const ch_host *host, const review *item, ch_error *err);
bool review_has_commits(const ch_host *host, const review *item);
/* Adds the helper's arguments for this review: its name, and the paths in the project that --apply
 * must not change. */
int review_request(const ch_host *host, const review *item, ch_strvec *fields, ch_error *err);
/* Describes the unapplied changes, such as "2 files (2 added)". Returns "" if there are none, or
 * NULL on an error. */
const char *review_summary(const ch_host *host, const review *item, ch_error *err);
/* Applies the chosen changes or, if no path is chosen, all changes and the commits. With
 * `may_remove`, it removes a copy that has nothing left to apply. Returns 0, HELPER_INCOMPLETE or
 * -1. */
int review_apply(const ch_host *host, const review *item, const review_choice *chosen,
                 bool may_remove, ch_error *err);
int review_remove(const review *item, ch_error *err);
/* Whether a sandbox on another machine may still have changes for it. */
bool review_awaits_changes(const review *item);

/* ---- protected.c: the paths that --apply must not change */

/* Adds the fields "protected" and "unsearched", which helper/screen.h explains. `info` holds the
 * fields of the review's "info" file. */
int protected_list(const ch_host *host, const ch_strvec *info, ch_strvec *fields, ch_error *err);

/* ---- commands.c */

ch_command_function command_show_changes, command_list_snapshots, command_undo, command_apply,
    command_discard;

#endif
