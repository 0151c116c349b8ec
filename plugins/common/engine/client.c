/* Finds Docker's or Podman's CLI, and calls the engine through that or through its socket. */
#include "parts.h"

#include "util/file.h"
#include "util/socket.h"
#include "util/text.h"

#include <sys/time.h>

int engine_locate(const ch_host *host, ch_error *err)
{
    struct engine *engine = host->state;
    if (engine->cli[0])
        return 0;
    CH_AUTO char *program = ch_find_program(engine->dialect->name);
    if (!program)
        return ch_fail(err, "%s is not on the PATH; install %s", engine->dialect->name,
                       engine->dialect->title);
    if (engine->dialect->locate(host, engine, err) < 0)
        return -1;
    engine->cli[0] = host->keep(host, "%s", program);
    engine_share_connection(host);
    return 0;
}

const char *engine_socket(const struct engine *engine)
{
    return engine->endpoint ? ch_skip_prefix(engine->endpoint, "unix://") : NULL;
}

int engine_call(const ch_host *host, const char *const *words, ch_strbuf *output, ch_error *err)
{
    const struct engine *engine = host->state;
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_extend(&argv, engine->cli);
    ch_strvec_extend(&argv, words);
    /* ssh may need the terminal, to ask for a passphrase. */
    ch_process process = {.argv = ch_strvec_list(&argv),
                          .own_session = !engine->endpoint || engine_socket(engine)};
    if (ch_run(&process, ENGINE_CALL_SECONDS, output, err) == 0)
        return 0;
    CH_AUTO char *complaint = engine_tidy(err->message);
    return ch_fail(err, "%s", complaint);
}

int engine_get(const struct engine *engine, const char *path, ch_strbuf *body, ch_error *err)
{
    CH_AUTO_FD int fd = ch_unix_connect(engine_socket(engine), err);
    if (fd < 0)
        return -1;
    /* With HTTP/1.0 the reply is not chunked, and ends when the connection closes. */
    CH_AUTO char *request = ch_format("GET %s HTTP/1.0\r\nHost: docker\r\n\r\n", path);
    struct timeval limit = {.tv_sec = ENGINE_CALL_SECONDS};
    if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) < 0 ||
        ch_send_with_fd(fd, request, strlen(request), -1) < 0 ||
        ch_read_all(fd, CH_OUTPUT_LIMIT, body) < 0)
        return ch_fail_errno(err, "no answer from %s", engine->endpoint);
    const char *reply = ch_strbuf_text(body);
    const char *gap = strstr(reply, "\r\n\r\n");
    if (!gap || !ch_skip_prefix(reply, "HTTP/1."))
        return ch_fail(err, "no answer from %s", engine->endpoint);
    int status = (int)strtol(reply + strlen("HTTP/1.0"), NULL, 10);
    ch_strbuf_consume(body, (size_t)(gap - reply) + strlen("\r\n\r\n"));
    return status;
}

static bool is_noise(const char *line)
{
    CH_EACH_STRING (start, CH_LIST("See '", "Run '", "Usage: ", "time=\""))
        if (ch_skip_prefix(line, start))
            return true;
    return false;
}

char *engine_tidy(const char *complaint)
{
    CH_AUTO_STRVEC ch_strvec lines = {0};
    CH_AUTO_STRVEC ch_strvec kept = {0};
    ch_strvec_split(&lines, complaint, "\r\n");
    CH_EACH_STRING (line, ch_strvec_list(&lines)) {
        CH_EACH_STRING (prefix, CH_LIST("docker: ", "Error: ", "Error response from daemon: "))
            if (ch_skip_prefix(line, prefix))
                line += strlen(prefix);
        if (!is_noise(line))
            ch_strvec_push(&kept, line);
    }
    return ch_list_join(ch_strvec_list(kept.count ? &kept : &lines), "; ");
}
