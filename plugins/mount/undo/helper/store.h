/* One project's store, which the helper holds locked. docs/undo.md describes its layout. */
#ifndef UNDO_STORE_H
#define UNDO_STORE_H

#include "mount/undo/fields.h"
#include "mount/undo/helper/scan.h"

/* The record of a run, an undo or an apply. */
typedef struct snapshot {
    uint64_t id;
    char *folder;
    ch_strvec info;
    bool finished; /* it has its manifest "after" */
} snapshot;

typedef struct store {
    const char *folder;
    const ch_strvec *request; /* the helper's arguments */
    snapshot **snapshots;     /* oldest first */
    size_t count;
    uint64_t manifest_bytes; /* written by this process */
} store;

/* The result of store_scan(). Start it as {0}. */
typedef struct state {
    scope scope;
    manifest earlier, now;
    const char *cache; /* the file in the store that holds `now` */
} state;

#define AUTO_STATE CH_CLEANUP(state_free)

/* Waits for the lock, checks the version and reads the records. */
int store_open(store *s, ch_error *err);
void store_free(store *s);

/* Scans the project as the scope in `fields` describes it. End with access_finish(). */
int store_scan(store *s, const ch_strvec *fields, bool before_run, state *result, ch_error *err);
/* Saves the scan as a manifest in a folder of the store. */
int store_save_scan(const store *s, state *scanned, const char *folder, const char *name,
                    ch_error *err);
void state_free(state *item);

/* Adds a record whose manifest "before" is the scan. It appears whole or not at all. */
snapshot *snapshot_create(store *s, const ch_strvec *info, state *before, ch_error *err);
/* Scans again, and gives the record its manifest "after" and its summary. */
int snapshot_finish(store *s, snapshot *item, ch_error *err);
void snapshot_remove(store *s, snapshot *item);
/* Whether the sandbox that the snapshot was taken for is still at work. */
bool snapshot_is_running(const store *s, const snapshot *item);
/* Whether the sandbox with this ID holds its lock in a store. */
bool store_owner_is_alive(const char *folder, const char *owner);
bool snapshot_kind_is(const snapshot *item, const char *kind);
int snapshot_read(const snapshot *item, const char *name, manifest *tree, ch_error *err);

/* Milliseconds since 1970. */
uint64_t store_clock(void);

#endif
