/*
 * The host's records of a volume, in a private folder:
 *
 *   trees       what is copied: fields that each are a letter of tree_field, text and a NUL
 *   NAME.base   for each writable tree, its files' facts on both sides when they last agreed
 *   incoming    changes that have been downloaded whole, and may not all have been written yet
 *   lock        held by copy-files
 */
#ifndef CH_COPY_RECORDS_H
#define CH_COPY_RECORDS_H

#define RECORDS_VERSION "1"
#define RECORDS_TREES "trees"
#define RECORDS_INCOMING "incoming"

enum tree_field {
    FIELD_VERSION = 'v',     /* comes first */
    FIELD_TREE = 't',        /* starts a tree: its folder in the volume */
    FIELD_ROOT = 'r',        /* its folder on the host */
    FIELD_ONLY = 'o',        /* for the mount of a file: its name in that folder */
    FIELD_MOUNT_POINT = 'm', /* a path in the tree where another mount lies; it is never copied */
    FIELD_LEFT_OUT = 'x',    /* the same, but no empty file or folder is made there either */
    FIELD_WRITABLE = 'w',    /* the sandbox's changes stay; other trees are made equal to ours */
    FIELD_COMES_BACK = 'b',
    FIELD_LAST_WINS = 'l', /* where both sides changed a file, the sandbox's replaces ours */
    FIELD_UPDATED = 'u',   /* our changes are sent again before each command */
};

#endif
