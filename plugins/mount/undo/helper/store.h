/* A store is the folder that holds one project's snapshots and private copies. The helper locks it
 * while it runs. docs/undo.md describes its layout. */
#ifndef UNDO_STORE_H
#define UNDO_STORE_H

#include "mount/undo/fields.h"
#include "mount/undo/helper/scan.h"

/* The record of a run, an undo or an apply. */
typedef struct snapshot {
    uint64_t id;
    char *folder;
    ch_strvec info; /* the fields of its "info" file */
    bool finished;  /* the manifest "after" has been written */
} snapshot;

typedef struct store {
    const char *folder;
    const ch_strvec *request; /* the helper's arguments */
    snapshot **snapshots;     /* oldest first */
    size_t count;
    uint64_t manifest_bytes; /* the size of the manifests that this process has written */
} store;

/* The result of store_scan(). Start it as {0}. */
typedef struct scan_result {
    scope scope;
    manifest earlier, now; /* the previous scan, and this one */
    const char *cache;     /* the name of the store's file that `now` is saved in */
} scan_result;

#define AUTO_SCAN_RESULT CH_CLEANUP(scan_result_free)

/* Waits for the lock, checks the version and reads the records. */
int store_open(store *s, ch_error *err);
void store_free(store *s);

/* Scans the folders that `fields` describe (see scope.h), and saves the result to speed up the next
 * scan. The caller must call access_restore_modes() afterwards. */
int store_scan(store *s, const ch_strvec *fields, bool before_run, scan_result *result,
               ch_error *err);
/* Saves the scan as the manifest `name` in `folder`, as a hard link to its cache file if
 * possible. */
int store_save_scan(const store *s, scan_result *scanned, const char *folder, const char *name,
                    ch_error *err);
void scan_result_free(scan_result *item);

/* Adds a snapshot with the scan as its manifest "before". Its folder is built under another name
 * and then renamed, so a crash leaves no partial snapshot. */
snapshot *snapshot_create(store *s, const ch_strvec *info, scan_result *before, ch_error *err);
/* Scans again, and gives the record its manifest "after" and its summary. */
int snapshot_finish(store *s, snapshot *item, ch_error *err);
void snapshot_remove(store *s, snapshot *item);
/* Whether the snapshot is unfinished and its sandbox is still running. */
bool snapshot_is_running(const store *s, const snapshot *item);
/* Whether the sandbox with the ID `owner` still holds its lock in the store at `folder`. */
bool store_owner_is_alive(const char *folder, const char *owner);
bool snapshot_kind_is(const snapshot *item, const char *kind);
int snapshot_read(const snapshot *item, const char *name, manifest *tree, ch_error *err);

/* Milliseconds since 1970. */
uint64_t store_clock(void);

#endif
