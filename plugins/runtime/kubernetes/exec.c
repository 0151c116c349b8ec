/*
 * kubernetes-exec MARK KUBECTL WORD...
 *
 * Runs `kubectl exec` so that it behaves as the command itself would. kubectl adds a line of its
 * own to standard error when the command fails, and exits with 1 when the connection does. Here
 * that line is left out, and a lost connection gives 125. The file MARK is made if the connection
 * was lost or the command was killed, so that the plugin looks for the cause.
 */
#include "util/file.h"
#include "util/socket.h"
#include "util/spawn.h"

#include <signal.h>

#define KUBECTL_LINE "command terminated with exit code "

enum {
    CHUNK = 64 << 10,
    EXIT_OURS = 125,
};

/* Where kubectl's line starts, if the text ends with it; else the text's length. */
static size_t start_of_last_line(const ch_strbuf *text)
{
    size_t at = text->length;
    if (!at || text->data[--at] != '\n')
        return text->length;
    while (at && text->data[at - 1] >= '0' && text->data[at - 1] <= '9')
        at--;
    size_t length = strlen(KUBECTL_LINE);
    return at >= length && memcmp(text->data + at - length, KUBECTL_LINE, length) == 0
               ? at - length
               : text->length;
}

/* Copies kubectl's standard error to ours. If the text ends with KUBECTL_LINE and a number, that
 * line is left in `held` instead. */
static void pass_on(int errors, ch_strbuf *held)
{
    static char chunk[CHUNK];
    for (ssize_t got; (got = read(errors, chunk, sizeof chunk)) > 0;) {
        ch_strbuf_add(held, chunk, (size_t)got);
        size_t ready = start_of_last_line(held);
        (void)ch_write_all(STDERR_FILENO, held->data, ready);
        ch_strbuf_consume(held, ready);
    }
}

int main(int count, char **words)
{
    ch_error err = {"this program is started by copilot_here"};
    int ends[2];
    pid_t pid;
    (void)signal(SIGPIPE, SIG_IGN);
    if (count < 3 || ch_pipe(ends, &err) < 0 ||
        ch_spawn(&(ch_process){.argv = (const char *const *)words + 2,
                               .in = CH_FD(STDIN_FILENO),
                               .out = CH_FD(STDOUT_FILENO),
                               .err = CH_FD(ends[1]),
                               .tied = true},
                 &pid, &err) < 0) {
        (void)fprintf(stderr, "copilot_here: %s\n", err.message);
        return EXIT_OURS;
    }
    ch_close(&ends[1]);
    CH_AUTO_STRBUF ch_strbuf held = {0};
    pass_on(ends[0], &held);
    int code = ch_wait(pid);
    if (code == 0 && held.length)
        (void)ch_write_all(STDERR_FILENO, held.data, held.length);
    /* A failure without kubectl's line is kubectl's own, and not the command's. A process that a
     * signal killed has the code 128 + the signal. */
    bool lost = code != 0 && code != 128 + SIGPIPE && !held.length;
    if (lost || code == 128 + SIGKILL)
        (void)ch_write_file(words[1], "", 0600, false, &err);
    return lost ? EXIT_OURS : code;
}
