/* Where private clones are kept. Each has a folder, with the clone itself in tree/. Next to that,
 * where no sandbox can reach them, are "records": small files named by the RECORD_ macros below. */
#ifndef CH_CLONE_STORE_H
#define CH_CLONE_STORE_H

#include "util/strvec.h"

/* One private clone, and the branch that it is for. The strings last until the program ends. */
typedef struct branch {
    const char *name;
    const char *repository; /* the project's common git dir */
    const char *folder;
    const char *tree;
} branch;

#define RECORD_NAME "name"
#define RECORD_REPOSITORY "repository"
#define RECORD_IMAGE "image"   /* of the last run; empty if that had none */
#define RECORD_KNOWN "known"   /* commits that came from the project or went to it, one a line */
#define RECORD_TIP "tip"       /* the last commit that the clone and the project agreed on */
#define RECORD_TARGET "target" /* the branch that commits last arrived as */
#define RECORD_KEPT "kept"     /* describes the work that only the clone has */
#define RECORD_UPSTREAM "upstream" /* the branch's settings at the last exchange */
#define RECORD_PUSHED "pushed"     /* the remote-tracking ref that we last set, and its commit */
#define RECORD_UNFILTERED "unfiltered"     /* the files that a new clone has yet to filter */
#define RECORD_WITH_CHANGES "with-changes" /* set if it started from uncommitted work */
#define RECORD_EARLIER "earlier"           /* set if a new repository has replaced the project */

const char *branch_store_root(const ch_host *host);
branch store_branch(const ch_host *host, const char *repository, const char *name);
/* Reads back the branch in a folder of the store. False if it holds no clone. */
bool store_load(const ch_host *host, const char *folder, branch *item);
int store_list(const ch_host *host, ch_strvec *folders, ch_error *err);

/* NULL if the record is missing or empty. */
const char *record_get(const ch_host *host, const branch *item, const char *record);
int record_set(const branch *item, const char *record, const char *text, ch_error *err);
/* Records that both the project and the clone have this commit as their branch. */
int record_tip(const ch_host *host, const branch *item, const char *commit, ch_error *err);

/* Whoever works on a clone holds this lock. Gives its descriptor, or -1 with errno EWOULDBLOCK if
 * it is taken. */
int store_lock(const branch *item, ch_error *err);
/* Locks the clone for a whole run. Fails if another run has it, but waits for a short operation
 * such as --remove-branch. Close both descriptors in `locks` to unlock. */
int store_lock_for_run(const branch *item, int locks[2], ch_error *err);
/* Whether a run or a command holds that lock. */
bool store_is_busy(const branch *item);
/* Renames a clone's folder and sets RECORD_EARLIER, so that it is still listed but no longer used.
 * Returns the new folder, or NULL. */
const char *store_set_aside(const ch_host *host, const branch *item, ch_error *err);
int store_remove(const branch *item, ch_error *err);

#endif
