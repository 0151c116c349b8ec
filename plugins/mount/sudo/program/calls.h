/* The system calls that the tracer intercepts, so that a process seems to be root or another
 * user. */
#ifndef CH_SUDO_CALLS_H
#define CH_SUDO_CALLS_H

#include "identity.h"
#include "util/strvec.h"

/* setfsuid() with this ID makes a traced process root, and gives the same number back. */
#define BECOME_ROOT 0x7fffc0de

/* A thread that is traced. */
struct tracee {
    struct tracee *next;
    pid_t id;
    bool known;   /* its parent's fork has been seen, and so its identity is set */
    bool waiting; /* it stopped before it was known */
    struct identity identity;
    const struct call *call; /* the one in progress */
    uint64_t arguments[6];
};

struct call {
    int number;
    /* Exactly one of these is set. `answer` replaces the system call and returns its result.
     * `amend` runs after a successful call, and edits what the kernel wrote. `prepare` runs before
     * the call. */
    long (*answer)(struct tracee *tracee);
    void (*amend)(struct tracee *tracee);
    void (*prepare)(struct tracee *tracee);
    /* The positions of the call's arguments, counted from 1, or 0 if it has no such argument.
     * `folder` is the descriptor, as in fstat() or fstatat(). `data` is the buffer of stat(), or
     * the UID of chown(). */
    int folder, path, flags, data;
    int open_flags;  /* if set, the call is traced only when it opens for writing */
    bool on_symlink; /* it does not follow a final symlink */
    bool of_group;   /* it is about group IDs, and not user IDs */
};

extern const struct call calls[];
extern const size_t call_count;

/* Call this in the tracer before anything else. */
void calls_set_up(void);
/* Adds the lines of a file that the plugin left: see share.h. */
void read_shared_list(const char *name, ch_strvec *lines);
/* Gives NULL if the thread is not traced. */
struct tracee *tracee_find(pid_t id);

#endif
