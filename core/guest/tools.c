/* What the guest does when it is run as an ordinary program. */
#include "guest.h"

#include "util/file.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/text.h"

int guest_probe(char **words)
{
    for (; *words; words++) {
        CH_AUTO char *program = **words == '/' ? NULL : ch_find_program(*words);
        if (program || (**words == '/' && access(*words, F_OK) == 0))
            puts(*words);
    }
    return fflush(stdout) == 0 ? 0 : guest_fail("cannot write the probe's result");
}

int guest_call_socket(const char *path)
{
    ch_error err;
    CH_AUTO_STRBUF ch_strbuf request = {0}, answer = {0};
    if (ch_read_all(STDIN_FILENO, CH_OUTPUT_LIMIT, &request) < 0)
        return guest_fail("cannot read the request for %s", path);
    CH_AUTO_FD int fd = ch_unix_connect(path, &err);
    if (fd < 0 || ch_set_blocking(fd, true) < 0 ||
        ch_write_all(fd, request.data, request.length) < 0 || shutdown(fd, SHUT_WR) < 0 ||
        ch_read_all(fd, CH_OUTPUT_LIMIT, &answer) < 0)
        return guest_fail("cannot call %s", path);
    return ch_write_all(STDOUT_FILENO, answer.data, answer.length) < 0;
}

/* The length of the JSON string that starts here, with its quotes. */
static size_t string_length(const char *json)
{
    size_t at = 1;
    while (json[at] && json[at] != '"')
        at += json[at] == '\\' && json[at + 1] ? 2 : 1;
    return json[at] ? at + 1 : at;
}

/* Lays out JSON with a member on each line, so that both people and jq can read it. */
static void lay_out(const char *json, ch_strbuf *out)
{
    enum {
        DEEPEST = 32
    };
    int depth = 0;
    char last = ' ';
    for (const char *at = json; *(at += strspn(at, " \t\r\n"));) {
        bool opened = last == '{' || last == '[';
        bool closes = *at == '}' || *at == ']';
        depth += opened - closes;
        if (last == ',' || opened != closes)
            ch_strbuf_printf(out, "\n%*s", depth > 0 && depth < DEEPEST ? 2 * depth : 0, "");
        else if (last == ':')
            ch_strbuf_puts(out, " ");
        size_t length = *at == '"' ? string_length(at) : 1;
        ch_strbuf_add(out, at, length);
        last = *at;
        at += length;
    }
}

int guest_session_info(void)
{
    const char *json = ch_getenv("COPILOT_HERE_SESSION_INFO");
    if (!json) {
        (void)fputs("session-info: COPILOT_HERE_SESSION_INFO is not set; run this inside a "
                    "copilot_here sandbox, with its environment\n",
                    stderr);
        return 1;
    }
    CH_AUTO_STRBUF ch_strbuf text = {0};
    lay_out(json, &text);
    CH_AUTO char *shown = ch_printable(ch_strbuf_text(&text), true);
    return puts(shown) < 0 || fflush(stdout) != 0;
}
