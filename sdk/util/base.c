#include "util/base.h"

#include <time.h>

void ch_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static void *or_abort(void *memory)
{
    if (!memory) {
        (void)fputs("copilot_here: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *ch_alloc(size_t size)
{
    return or_abort(calloc(1, size ? size : 1));
}

void *ch_resize(void *memory, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return or_abort(NULL);
    return or_abort(realloc(memory, total ? total : 1));
}

char *ch_copy(const char *text)
{
    return text ? or_abort(strdup(text)) : NULL;
}

char *ch_copy_n(const char *text, size_t length)
{
    return or_abort(strndup(text, length));
}

char *ch_vformat(const char *format, va_list arguments)
{
    char *text;
    return or_abort(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *ch_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = ch_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void ch_error_from_errno(ch_error *err, const char *format, ...)
{
    int saved = errno;
    va_list arguments;
    va_start(arguments, format);
    char *what = ch_vformat(format, arguments);
    va_end(arguments);
    (void)ch_fail(err, "%s: %s", what, strerror(saved));
    free(what);
    errno = saved;
}

void ch_error_prefix(ch_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CH_AUTO char *context = ch_vformat(format, arguments);
    va_end(arguments);
    CH_AUTO char *cause = ch_copy(err->message);
    (void)ch_fail(err, "%s: %s", context, cause);
}

void ch_error_suffix(ch_error *err, const char *format, ...)
{
    size_t used = strlen(err->message);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(err->message + used, sizeof err->message - used, format, arguments);
    va_end(arguments);
}

int64_t ch_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
