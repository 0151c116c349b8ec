/* Reading and writing the files below one folder, on either machine. No symlink is followed. */
#ifndef CH_COPY_FOLDER_H
#define CH_COPY_FOLDER_H

#include "frames.h"

#include <sys/stat.h>

/* A file has a name that starts with this while it is being written. Such files are not listed. */
#define PARTIAL_FILE ".copilot_here-partial"

struct folder {
    int root;
    /* Optional: whether the folder with this inode must not be entered. */
    bool (*is_forbidden)(void *data, const struct stat *status);
    void *data;
    /* A cache of the last parent that was opened, since the next file is usually in it too. */
    char *parent_path;
    int parent;
    mode_t mode_to_restore; /* of a read-only parent that was made writable, or else 0 */
};

/* Opens the folder that holds `path`. For writing it is made if need be. Gives a descriptor that
 * lasts until the next call, or -1 and errno. */
int folder_parent(struct folder *folder, const char *path, bool writing);
void folder_forget_parent(struct folder *folder);
void folder_close(struct folder *folder);

struct file_facts facts_of(const struct stat *status);
/* The mode is 0 if there is no such file, or if it is of a type that is not copied. */
struct file_facts facts_at(int parent, const char *name);
/* Whether they agree in all but ctime. For folders only the mode counts. */
bool facts_match(const struct file_facts *left, const struct file_facts *right);

struct listing {
    /* Called for each file, folder and symlink. For a folder it gives whether to list that too. */
    bool (*visit)(void *data, const char *path, const struct file_facts *facts);
    void *data;
    bool unlock;       /* chmod unreadable files and folders so that the owner can read them */
    uint32_t left_out; /* counts the folders that could not be listed */
};

void folder_list(struct folder *folder, struct listing *listing);

struct outgoing {
    int parent;
    const char *name; /* in that folder */
    const char *path; /* for the frame */
    uint32_t flags;
    const int64_t *ctime; /* for the frame, or NULL for the file's own */
};

/* Writes FRAME_PUT and the content, and gives the file's facts as they are now. Gives false, and
 * writes nothing, if it is no longer a readable file or symlink. */
bool file_send(const struct outgoing *file, FILE *out, struct file_facts *sent);
/* Reads the content that follows a FRAME_PUT into a new file or symlink of that name. */
void file_receive(FILE *in, int parent, const char *name, const struct file_facts *facts,
                  bool in_place);
/* Reads that content and drops it. */
void file_skip(FILE *in);
/* Makes a folder, or sets the mode of one that exists. This function and the next return -1 with
 * errno set on failure. */
int folder_make(int parent, const char *name, const struct file_facts *facts);
/* Removes a file, or a folder that is empty. One that is missing is fine. */
int file_remove(int parent, const char *name);

#endif
