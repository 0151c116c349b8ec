/* Removing a container that did not end by itself. */
#include "parts.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <poll.h>
#include <sys/file.h>

enum {
    MARK_LIMIT = 65536,
    CLI_EXIT_LIMIT_MS = 5000,
    RETRY_MS = 50,
};

static char *mark_path(const struct engine *engine, const ch_place *place)
{
    return ch_format("%s/%s.engine", place->folder, engine->dialect->name);
}

static int lock_cli(const ch_place *place, int operation, ch_error *err)
{
    CH_AUTO char *path = ch_path_join(place->folder, "engine-cli.lock");
    return ch_lock_file(path, operation, err);
}

int engine_mark(const ch_host *host, const ch_place *place, ch_error *err)
{
    const struct engine *engine = host->state;
    CH_AUTO char *path = mark_path(engine, place);
    if (ch_write_file(path, engine->selector ? engine->selector : "", 0600, false, err) < 0)
        return -1;
    return lock_cli(place, LOCK_SH, err);
}

int engine_remove(const ch_host *host, const ch_place *place, const char *selector, ch_error *err)
{
    const struct engine *engine = host->state;
    CH_AUTO char *program = ch_find_program(engine->dialect->name);
    CH_AUTO char *name = engine_container(place->id);
    CH_AUTO_STRVEC ch_strvec argv = {0};
    CH_AUTO_STRVEC ch_strvec env = {0};
    if (!program)
        return 0;
    ch_strvec_push(&argv, program);
    ch_strvec_extend(&argv, engine->dialect->remove);
    ch_strvec_push(&argv, name);
    if (selector) {
        ch_strvec_extend(&env, engine->dialect->selectors);
        ch_strvec_push(&env, *selector ? selector : NULL);
    }
    ch_process process = {
        .argv = ch_strvec_list(&argv), .env = ch_strvec_list(&env), .own_session = true};
    if (ch_run(&process, ENGINE_CALL_SECONDS, NULL, err) == 0)
        return 0;
    CH_AUTO char *complaint = engine_tidy(err->message);
    if (strcasestr(complaint, "no such container") || strstr(complaint, "already in progress"))
        return 0;
    return ch_fail(err, "cannot remove the container %s: %s", name, complaint);
}

/* An engine whose socket has gone has stopped its containers, and removes them when it starts. */
static bool has_stopped(const char *selector)
{
    const char *scheme = strstr(selector, "=unix://");
    return scheme && !ch_exists(scheme + strlen("=unix://"));
}

int engine_recover(const ch_host *host, const ch_place *dead, ch_error *err)
{
    CH_AUTO char *path = mark_path(host->state, dead);
    CH_AUTO_STRBUF ch_strbuf selector = {0};
    int found = ch_read_file(path, MARK_LIMIT, &selector, err);
    if (found <= 0 || has_stopped(ch_strbuf_text(&selector)))
        return found < 0 ? -1 : 0;
    /* The dead run's CLI holds the lock. While it lives, it may still create the container. */
    for (int64_t deadline = ch_now_ms() + CLI_EXIT_LIMIT_MS;; poll(NULL, 0, RETRY_MS)) {
        CH_AUTO_FD int lock = lock_cli(dead, LOCK_EX | LOCK_NB, err);
        if (engine_remove(host, dead, ch_strbuf_text(&selector), err) < 0)
            return -1;
        if (lock >= 0 || ch_now_ms() > deadline)
            return 0;
    }
}
