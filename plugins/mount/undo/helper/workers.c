#include "mount/undo/helper/workers.h"

#include "mount/undo/helper/messages.h"

enum {
    THREAD_LIMIT = 8,
    STACK_SIZE = 1 << 20,
};

void workers_add(workers *pool, task *item)
{
    pthread_mutex_lock(&pool->lock);
    item->next = pool->waiting;
    pool->waiting = item;
    pthread_cond_signal(&pool->wake_up);
    pthread_mutex_unlock(&pool->lock);
}

void workers_advance(workers *pool, uint64_t amount)
{
    pool->done += amount;
    if (pthread_mutex_trylock(&pool->lock) == 0) {
        progress_show(pool->work, pool->done, pool->total);
        pthread_mutex_unlock(&pool->lock);
    }
}

static void *work(void *data)
{
    workers *pool = data;
    pthread_mutex_lock(&pool->lock);
    while (pool->waiting || pool->busy) {
        task *item = pool->waiting;
        if (!item) {
            pthread_cond_wait(&pool->wake_up, &pool->lock);
            continue;
        }
        pool->waiting = item->next;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        ch_error err;
        int result = pool->run(pool->data, item, &err);
        pthread_mutex_lock(&pool->lock);
        pool->busy--;
        if (result < 0 && !pool->failed) {
            pool->error = err;
            pool->failed = true;
        }
    }
    pthread_cond_broadcast(&pool->wake_up);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

int workers_run(workers *pool, ch_error *err)
{
    pthread_t threads[THREAD_LIMIT - 1];
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    long wanted = pool->waiting ? sysconf(_SC_NPROCESSORS_ONLN) - 1 : 0;
    long started = 0;
    while (started < wanted && started < (long)CH_COUNT(threads) &&
           pthread_create(&threads[started], &attributes, work, pool) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    work(pool);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    if (pool->failed)
        *err = pool->error;
    return pool->failed ? -1 : 0;
}
