/* Memory and lists that are never freed. The program makes one run and exits, so what it "keeps"
 * simply lasts until then. */
#ifndef CH_CORE_KEEP_H
#define CH_CORE_KEEP_H

#include "util/base.h"

/* Takes ownership of memory from malloc, and returns the same pointer. NULL is allowed. */
void *keep_own(void *memory);
void *keep_alloc(size_t size) __attribute__((returns_nonnull));
const char *keep_copy(const char *text);
const char *keep(const char *format, ...) CH_PRINTF(1, 2);
const char *const *keep_list(const char *const *list);
/* Frees it all, for tests that repeat a run many times in one process. */
void keep_release(void);

/* Pointers in order, with a NULL after the last. Start it as {0}. */
struct list {
    void **items;
    size_t count;
    size_t capacity;
};

void list_add(struct list *list, const void *item);
void list_insert(struct list *list, size_t at, const void *item);
void list_remove(struct list *list, const void *item);
/* The item after `previous`, or the first after NULL. */
void *list_after(const struct list *list, const void *previous);

static inline void *list_at(const struct list *list, size_t at)
{
    return at < list->count ? list->items[at] : NULL;
}

/* Visits each item, those that are added meanwhile too. The outer loop only declares the index, so
 * `break` works. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define EACH(type, item, list)                                                                     \
    for (size_t item##_at = 0, item##_go = 1; item##_go; item##_go = 0)                            \
        for (type * item; (item = list_at((list), item##_at)); item##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
