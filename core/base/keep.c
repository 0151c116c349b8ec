#include "keep.h"

#include "util/strvec.h"

static struct list kept;

void *keep_own(void *memory)
{
    if (kept.count == kept.capacity) {
        kept.capacity = kept.capacity * 2 + 1024;
        kept.items = ch_resize(kept.items, kept.capacity, sizeof(void *));
    }
    kept.items[kept.count++] = memory;
    return memory;
}

void keep_release(void)
{
    while (kept.count)
        free(kept.items[--kept.count]);
}

void *keep_alloc(size_t size)
{
    return keep_own(ch_alloc(size));
}

const char *keep_copy(const char *text)
{
    return keep_own(ch_copy(text));
}

const char *keep(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = keep_own(ch_vformat(format, arguments));
    va_end(arguments);
    return text;
}

const char *const *keep_list(const char *const *list)
{
    size_t count = ch_list_count(list);
    const char **copy = keep_alloc((count + 1) * sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = keep_copy(list[i]);
    return copy;
}

void list_insert(struct list *list, size_t at, const void *item)
{
    if (list->count + 2 > list->capacity) {
        list->capacity = list->capacity * 2 + 8;
        void **larger = keep_alloc(list->capacity * sizeof(void *));
        if (list->count)
            memcpy(larger, list->items, list->count * sizeof(void *));
        list->items = larger;
    }
    memmove(list->items + at + 1, list->items + at, (list->count++ - at) * sizeof(void *));
    list->items[at] = (void *)item;
}

void list_add(struct list *list, const void *item)
{
    list_insert(list, list->count, item);
}

void list_remove(struct list *list, const void *item)
{
    for (size_t at = 0; at < list->count; at++)
        if (list->items[at] == item)
            memmove(list->items + at, list->items + at + 1, (list->count-- - at) * sizeof(void *));
}

void *list_after(const struct list *list, const void *previous)
{
    size_t at = 0;
    while (previous && at < list->count && list->items[at++] != previous)
        continue;
    return list_at(list, at);
}
