/* Fatal errors of copy-files and copy-peer: each prints a message and exits with 1. */
#include "frames.h"

#include "util/text.h"

static _Noreturn void end_with(const char *text, const char *cause)
{
    (void)fprintf(stderr, "%s%s%s\n", ch_printable(text, false), cause ? ": " : "",
                  cause ? cause : "");
    _exit(1);
}

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = ch_vformat(format, arguments);
    va_end(arguments);
    end_with(text, NULL);
}

void fail_errno(const char *format, ...)
{
    const char *cause = strerror(errno);
    va_list arguments;
    va_start(arguments, format);
    char *text = ch_vformat(format, arguments);
    va_end(arguments);
    end_with(text, cause);
}
