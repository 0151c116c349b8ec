/* Runs tasks on several threads. A task may add more. */
#ifndef UNDO_WORKERS_H
#define UNDO_WORKERS_H

#include "util/base.h"

#include <pthread.h>

/* The first member of each task. */
typedef struct task {
    struct task *next;
} task;

typedef struct workers {
    int (*run)(void *data, task *item, ch_error *err); /* owns the task from then on */
    void *data;
    const char *work; /* for the progress line, with the next two */
    _Atomic uint64_t done;
    uint64_t total;

    pthread_mutex_t lock;
    pthread_cond_t news;
    task *waiting;
    unsigned busy;
    _Atomic bool failed; /* the remaining tasks are still run, and should only free themselves */
    ch_error error;
} workers;

#define WORKERS(...)                                                                               \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .news = PTHREAD_COND_INITIALIZER, __VA_ARGS__           \
    }

void workers_add(workers *pool, task *item);
/* Counts work for the progress line. */
void workers_advance(workers *pool, uint64_t amount);
/* Returns when no task is left, with the first failure. */
int workers_run(workers *pool, ch_error *err);

#endif
