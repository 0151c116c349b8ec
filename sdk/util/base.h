/* Memory, clean-up and errors: what every other part of the helper library needs. */
#ifndef CH_UTIL_BASE_H
#define CH_UTIL_BASE_H

#include <copilot_here/plugin.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CH_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CH_UNUSED __attribute__((unused))
#define CH_CLEANUP(function) __attribute__((cleanup(function)))

/* CH_AUTO char *text = ch_format(...);  CH_AUTO_FD int fd = open(...); */
#define CH_AUTO CH_CLEANUP(ch_free_pointer)
#define CH_AUTO_FD CH_CLEANUP(ch_close)

/* Gives the pointer and leaves NULL, so that its clean-up does nothing. */
#define CH_TAKE(pointer)                                                                           \
    __extension__({                                                                                \
        __typeof__(pointer) taken_ = (pointer);                                                    \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

static inline void ch_free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

/* Closes the descriptor unless it is -1, and leaves -1. Keeps errno. */
void ch_close(int *fd);

static inline int ch_take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

/* These abort when memory runs out, as does everything here that allocates. */
void *ch_alloc(size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *ch_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *ch_copy(const char *text); /* NULL gives NULL */
char *ch_copy_n(const char *text, size_t length) __attribute__((returns_nonnull));
char *ch_format(const char *format, ...) CH_PRINTF(1, 2) __attribute__((returns_nonnull));
char *ch_vformat(const char *format, va_list arguments) CH_PRINTF(1, 0)
    __attribute__((returns_nonnull));

/* Like ch_fail(), with ": " and errno's text after it. Keeps errno. */
#define ch_fail_errno(err, ...) (ch_error_from_errno((err), __VA_ARGS__), -1)
/* Puts text and ": " before the error's message, and gives -1. */
#define ch_fail_within(err, ...) (ch_error_prefix((err), __VA_ARGS__), -1)
/* Puts text after the error's message, and gives -1. */
#define ch_fail_adding(err, ...) (ch_error_suffix((err), __VA_ARGS__), -1)

void ch_error_from_errno(ch_error *err, const char *format, ...) CH_PRINTF(2, 3);
void ch_error_prefix(ch_error *err, const char *format, ...) CH_PRINTF(2, 3);
void ch_error_suffix(ch_error *err, const char *format, ...) CH_PRINTF(2, 3);

/* Milliseconds on a clock that never goes back. */
int64_t ch_now_ms(void);

#endif
