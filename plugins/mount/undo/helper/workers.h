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
    int (*run)(void *data, task *item, ch_error *err); /* must free or requeue the task */
    void *data;
    const char *work; /* the label of the progress line, which shows `done` out of `total` */
    _Atomic uint64_t done;
    uint64_t total;

    pthread_mutex_t lock;
    pthread_cond_t wake_up; /* signalled when a task is added, or all are done */
    task *waiting;
    unsigned busy; /* the number of tasks that are running */
    /* A task has failed. `run` is still called for the remaining tasks, and should only free
     * them. */
    _Atomic bool failed;
    ch_error error;
} workers;

#define WORKERS(...)                                                                               \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .wake_up = PTHREAD_COND_INITIALIZER, __VA_ARGS__        \
    }

void workers_add(workers *pool, task *item);
/* Counts work for the progress line. */
void workers_advance(workers *pool, uint64_t amount);
/* Runs tasks until none is left. If any failed, returns -1 with the first error. */
int workers_run(workers *pool, ch_error *err);

#endif
