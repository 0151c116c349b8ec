/*
 * The helper's commands. Each returns 0, HELPER_INCOMPLETE or -1, and reads these fields of the
 * request, besides those in scope.h, screen.h and prune.h:
 *
 *   current=PATH, project=PATH  the user's folder, and the top of its repository
 *   marks=PATH                  where skip-worktree marks are recorded; see marks.h
 *   owner=ID, label=TEXT        the sandbox of a run, and what runs in it
 *   id=NUMBER, review=NAME      the snapshot or the review to work on
 *   only=PATH                   limits the work to these paths
 *   exactly=1                   for apply, leaves out the changes below those paths
 *   format=NAME, scratch=PATH   as for show_changes()
 */
#ifndef UNDO_COMMANDS_H
#define UNDO_COMMANDS_H

#include "mount/undo/helper/merge.h"
#include "mount/undo/helper/show.h"
#include "mount/undo/helper/store.h"

/* An undo's label is this and the number of the run that it took back. */
#define UNDO_LABEL "undo of "

typedef int command(store *s, ch_error *err);

/* snapshots.c */
command snapshots_begin, snapshots_end, snapshots_list, snapshots_show;
/* Finishes the records of runs that were killed, and of undos and applies that were cut short. */
int snapshots_finish_abandoned(store *s, const snapshot *except, ch_error *err);
/* Returns the snapshot that the field "id" names, or else the newest one that is not of an undo. */
snapshot *snapshots_choose(const store *s, ch_error *err);
/* Shows the changes that the request selects, in its format. */
int snapshots_show_selected(const store *s, change_listing shown, change_set *changes,
                            ch_error *err);

/* undo.c */
command undo_run;
/* Writes changes to the project, for --undo or --apply. It takes a snapshot first, so that this can
 * be undone too. */
typedef struct recorded_merge {
    const char *kind;  /* "undo" or "apply" */
    const char *label; /* for --list-snapshots */
    /* The "token" (a random ID) of the snapshot or review that is being merged. It lets a second
     * attempt find and continue the record of an interrupted one. */
    const char *target;
    const ch_strvec *scope; /* the fields of scope.h */
    scan_result now;        /* the project just before the merge */
    snapshot *record;       /* the merge's own snapshot */
    bool resumed;           /* `record` is that of an interrupted attempt */
    merge job;
} recorded_merge;

#define AUTO_RECORDED_MERGE CH_CLEANUP(recorded_merge_free)

/* Scans the project into `now`. */
int recorded_merge_start(store *s, recorded_merge *m, ch_error *err);
/* Makes the changes. If nothing changed, the snapshot is removed and `record` is NULL. */
int recorded_merge_run(store *s, recorded_merge *m, const change_set *changes, ch_error *err);
void recorded_merge_free(recorded_merge *m);

/* reviews.c */
command reviews_copy, reviews_refresh, reviews_count, reviews_show, reviews_apply;

#endif
