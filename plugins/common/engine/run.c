/* Starts a container with the engine's CLI, connects a stream to it, and cleans up after it. */
#include "parts.h"

#include "util/file.h"
#include "util/socket.h"
#include "util/text.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    HELD_LIMIT = 1 << 20,
    START_LIMIT_MS = 10 * 60 * 1000,
    RETRY_MS = 25
};

/*
 * The CLI writes its own errors and the sandbox's to the same standard error. Until the guest has
 * connected, all of it is the CLI's, so it is held in a pipe for engine_explain(). From then on a
 * `cat` process forwards it.
 */
struct engine_run {
    struct engine_run *next;
    const ch_plan *plan;
    pid_t cli, relay;
    int held, errors; /* the pipe and where it leads, or -1 */
};

static struct engine_run **find_run(struct engine *engine, const ch_plan *plan)
{
    struct engine_run **run = &engine->runs;
    while (*run && (*run)->plan != plan)
        run = &(*run)->next;
    return run;
}

/* Remembers the main plan. Only its standard error can be held in a pipe, since engine_attach(),
 * which starts to forward the pipe, is called for no other plan. */
int engine_start(const ch_host *host, const ch_plan *plan, ch_error *err CH_UNUSED)
{
    struct engine *engine = host->state;
    engine->main_plan = plan;
    return 0;
}

int engine_launch(const ch_host *host, const ch_plan *plan, const ch_launch *launch, pid_t *pid,
                  ch_error *err)
{
    struct engine *engine = host->state;
    CH_AUTO_STRVEC ch_strvec argv = {0};
    int ends[2] = {-1, -1};
    if (engine_learn(host, false, err) < 0 ||
        engine_run_arguments(host, plan, launch, &argv, err) < 0)
        return -1;
    CH_AUTO_FD int mark = engine_mark(host, host->place(plan), err);
    if (mark < 0 || (plan == engine->main_plan && ch_pipe(ends, err) < 0))
        return -1;
    CH_AUTO_FD int held = ends[0];
    CH_AUTO_FD int holding = ends[1];
    struct engine_run run = {.next = engine->runs, .plan = plan, .errors = launch->err};
    /* SANDBOX_FLAGS may name files from the current folder. */
    const char *folder = CH_FIRST(ch_engine_flag, host, plan) ? host->paths->current : NULL;
    /* The CLI is not killed when we die (no `.tied`): the guest then exits, and the CLI removes the
     * container. */
    ch_process process = {.argv = ch_strvec_list(&argv),
                          .folder = folder,
                          .env = CH_LIST("DOCKER_CLI_HINTS=false"),
                          .in = CH_FD(launch->in),
                          .out = CH_FD(launch->out),
                          .err = CH_FD(holding >= 0 ? holding : launch->err),
                          .more = &mark,
                          .more_count = 1,
                          .own_session = true};
    if (ch_spawn(&process, pid, err) < 0)
        return -1;
    run.cli = *pid;
    run.held = ch_take_fd(&held);
    engine->runs = memcpy(ch_alloc(sizeof run), &run, sizeof run);
    return 0;
}

/* What the CLI has said so far. */
static char *take_held(const struct engine_run *run)
{
    CH_AUTO_STRBUF ch_strbuf said = {0};
    if (run && run->held >= 0 && ch_set_blocking(run->held, false) == 0) {
        (void)ch_read_all(run->held, HELD_LIMIT, &said);
        ch_set_blocking(run->held, true);
    }
    return ch_strbuf_take(&said);
}

int engine_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    struct engine *engine = host->state;
    struct engine_run *run = *find_run(engine, host->plan_of(sandbox));
    if (!run || run->held < 0)
        return 0;
    CH_AUTO char *said = take_held(run);
    if (*ch_trim(said))
        host->say(host, CH_LEVEL_WARNING, "%s: %s", engine->dialect->name, said);
    CH_AUTO char *cat = ch_find_program("cat");
    CH_AUTO_FD int held = ch_take_fd(&run->held);
    ch_process process = {.argv = CH_LIST(cat ? cat : "/bin/cat"),
                          .in = CH_FD(held),
                          .out = CH_FD(run->errors),
                          .own_session = true};
    return ch_spawn(&process, &run->relay, err);
}

void engine_explain(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    CH_AUTO char *said = take_held(*find_run(host->state, plan));
    host->say(host, CH_LEVEL_DEBUG, "the engine said: %s", said);
    CH_AUTO char *complaint = engine_tidy(said);
    engine_diagnose(host, plan, complaint, err);
}

/* The core reaps this child, so WNOWAIT leaves its exit status in place. */
static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

static int await_container(const ch_host *host, const ch_plan *plan, const char *name,
                           ch_error *err)
{
    const struct engine_run *run = *find_run(host->state, plan);
    const char *const *ask = CH_LIST("container", "inspect", "--format={{.State.Running}}", name);
    int64_t deadline = ch_now_ms() + START_LIMIT_MS;
    while (run && !has_ended(run->cli) && ch_now_ms() < deadline) {
        CH_AUTO_STRBUF ch_strbuf running = {0};
        poll(NULL, 0, RETRY_MS);
        if (engine_call(host, ask, &running, err) == 0 && ch_skip_prefix(running.data, "true"))
            return 0;
    }
    (void)ch_fail(err, "the container did not start");
    engine_explain(host, plan, err);
    return -1;
}

int engine_stream(const ch_host *host, const ch_plan *plan, const char *const *argv, int fd,
                  pid_t *pid, ch_error *err)
{
    const struct engine *engine = host->state;
    CH_AUTO char *name = engine_container(host->place(plan)->id);
    if (await_container(host, plan, name, err) < 0)
        return -1;
    CH_AUTO_STRVEC ch_strvec words = {0};
    ch_strvec_extend(&words, engine->cli);
    ch_strvec_push(&words, "exec", "--interactive", engine_detach_flag(engine), name);
    ch_strvec_extend(&words, argv);
    ch_process process = {
        .argv = ch_strvec_list(&words), .in = CH_FD(fd), .out = CH_FD(fd), .own_session = true};
    return ch_spawn(&process, pid, err);
}

void engine_finish(const ch_host *host, const ch_plan *plan, bool force)
{
    struct engine_run **link = find_run(host->state, plan);
    CH_AUTO struct engine_run *run = *link;
    ch_error err;
    if (!run)
        return;
    *link = run->next;
    if (force && engine_remove(host, host->place(plan), NULL, &err) < 0)
        host->say(host, CH_LEVEL_WARNING, "%s", err.message);
    ch_close(&run->held);
    if (run->relay && force)
        kill(run->relay, SIGKILL);
    if (run->relay)
        ch_wait(run->relay);
}
