/* The system calls whose answers make a process seem to be root, or another user. */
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
    /* One of these three is set. `answer` takes the kernel's place and gives the result. `amend`
     * changes what the kernel wrote, after a success. `prepare` comes before the kernel. */
    long (*answer)(struct tracee *tracee);
    void (*amend)(struct tracee *tracee);
    void (*prepare)(struct tracee *tracee);
    /* Which arguments hold these, counted from 1; 0 if the call has none. */
    int folder, path, flags, data;
    int open_flags;  /* if set, the call is traced only when it opens for writing */
    bool on_symlink; /* it does not follow a final symlink */
    bool of_group;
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
