/*
 * What copy-files knows of each mount. A tree is the copy of one mount's source, and has a row for
 * each path. A row holds the file's facts on the host (HERE) and in the volume (THERE), both now
 * and when the two sides last agreed. That earlier state is the base: comparing with it shows which
 * side has changed a file.
 */
#ifndef CH_COPY_TREES_H
#define CH_COPY_TREES_H

#include "folder.h"
#include "util/file.h"

enum side {
    HERE,
    THERE,
    BASE_HERE,
    BASE_THERE,
    SIDE_COUNT
};

struct row {
    char *path;
    struct file_facts facts[SIDE_COUNT];
};

/* The fields up to `updated` are described by enum tree_field in records.h. */
struct tree {
    const char *name, *root, *only;
    ch_strvec mount_points; /* with those that are left out */
    ch_strvec left_out;
    bool writable, comes_back, last_wins, updated;

    bool wanted; /* it takes part in the present step */
    /* A random id that the base shares with the volume's tree; NULL without a base. */
    char *mark;
    bool has_base; /* the base describes the tree that the volume has */
    struct row *rows;
    size_t count, capacity;
    size_t sorted; /* how many rows, from the first, are in order of their paths */
    struct folder folder;
};

struct volume {
    const char *records;
    const char *program; /* the path of copy-peer until the peer has answered; then NULL */
    FILE *in, *out;
    struct tree *trees;
    size_t count;
    size_t listed_rows, listed_bytes; /* of all that the peer has listed */
    struct frame frame;
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH_TREE(item, volume)                                                                    \
    for (struct tree *item = (volume)->trees; item < (volume)->trees + (volume)->count; item++)
#define EACH_WANTED_TREE(item, volume)                                                             \
    EACH_TREE (item, volume)                                                                       \
        for (bool once_ = item->wanted; once_; once_ = false)
#define EACH_ROW(item, owner)                                                                      \
    for (struct row *item = (owner)->rows; item && item < (owner)->rows + (owner)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

void trees_load(struct volume *volume);
void tree_open(struct tree *tree);
/* Whether the path is another mount's, or is not the file that this mount is. */
bool tree_leaves_out(const struct tree *tree, const char *path);

/* Adds a row at the end. It lasts until the next one is added. */
struct row *tree_add(struct tree *tree, const char *path);
/* Sorts the rows, parents first, and joins those of one path. */
void tree_sort(struct tree *tree);
/* Finds a row among the sorted ones, or else adds it. */
struct row *tree_row(struct tree *tree, const char *path);
bool row_changed_here(const struct row *row);
bool row_changed_there(const struct row *row);

void tree_load_base(struct volume *volume, struct tree *tree);
void tree_save_base(const struct volume *volume, const struct tree *tree);
/* Opens a record under a temporary name. record_commit() puts it on the disk under its own. */
FILE *record_begin(const struct volume *volume);
void record_commit(const struct volume *volume, FILE *file, const char *name);

/* Adds what the volume has to each wanted tree, sorts it, and sets `has_base`. */
void trees_list_there(struct volume *volume);

/* send.c */
void send_trees(struct volume *volume);
bool send_is_due(struct volume *volume);
/* fetch.c. Downloads the sandbox's changes into the record "incoming". */
void fetch_changes(struct volume *volume);
/* apply.c. Writes that record's changes, if there is one. Doing so twice is harmless. */
void apply_changes(struct volume *volume);

#endif
