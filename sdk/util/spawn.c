#include "util/spawn.h"

#include "util/file.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/text.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

extern char **environ; /* NOLINT(readability-redundant-declaration): macOS declares none */

char *ch_find_program(const char *name)
{
    CH_AUTO_STRVEC ch_strvec folders = {0};
    ch_strvec_split(&folders, getenv("PATH"), ":");
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        CH_AUTO char *path = ch_path_join(folder, name);
        if (folder[0] == '/' && access(path, X_OK) == 0 && !ch_is_folder(path))
            return CH_TAKE(path);
    }
    return NULL;
}

static bool is_changed(const char *variable, const char *const *changes)
{
    size_t length = strcspn(variable, "=");
    CH_EACH_STRING (change, changes)
        if (strcspn(change, "=") == length && strncmp(change, variable, length) == 0)
            return true;
    return false;
}

static void build_environment(const ch_process *process, ch_strvec *env)
{
    for (char **variable = environ; !process->clear_env && *variable; variable++)
        if (!is_changed(*variable, process->env))
            ch_strvec_push(env, *variable);
    for (const char *const *change = process->env; change && *change; change++)
        if (strchr(*change, '=') && !is_changed(*change, change + 1))
            ch_strvec_push(env, *change);
}

/* Puts fds[i] at i, whatever numbers they have now. */
static int arrange_descriptors(int *fds, int count)
{
    for (int i = 0; i < count; i++) {
        int fd = fds[i] >= 0 ? fds[i] : open("/dev/null", O_RDWR | O_CLOEXEC);
        fds[i] = fcntl(fd, F_DUPFD_CLOEXEC, count);
    }
    for (int i = 0; i < count; i++)
        if (dup2(fds[i], i) < 0)
            return -1;
    return 0;
}

/* Returns only on failure. */
static void exec_in_child(const ch_process *process, const ch_strvec *env, int *fds, int count)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (process->own_session || process->detached)
        setsid();
    pid_t grandchild = process->detached ? fork() : 0;
    if (grandchild > 0)
        _exit(0);
#ifdef __linux__
    if (process->tied)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    if (grandchild == 0 && arrange_descriptors(fds, count) == 0 &&
        chdir(process->folder ? process->folder : "/") == 0)
        execve(process->argv[0], (char *const *)process->argv, (char *const *)ch_strvec_list(env));
}

__attribute__((noreturn, noinline)) static void
exec_or_report(const ch_process *process, const ch_strvec *env, int *fds, int count, int report)
{
    int writing = fcntl(report, F_DUPFD_CLOEXEC, count);
    exec_in_child(process, env, fds, count);
    int cause = errno;
    (void)ch_write_all(writing, &cause, sizeof cause);
    _exit(127);
}

/*
 * Gives the child's process ID. If the program cannot be run, the child writes errno to `report`.
 * Copying the caller's memory for fork() takes longer than starting a small program, so Linux gets
 * vfork(). No signal handler of ours may run in that child, which shares our memory.
 */
static pid_t start_child(const ch_process *process, const ch_strvec *env, int *fds, int count,
                         int report)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
#ifdef __linux__
    pid_t child = process->detached ? fork() : vfork();
#else
    pid_t child = fork();
#endif
    if (child == 0)
        exec_or_report(process, env, fds, count, report);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return child;
}

int ch_spawn(const ch_process *process, pid_t *pid, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec env = {0};
    build_environment(process, &env);
    int count = 3 + (int)process->more_count;
    CH_AUTO int *fds = ch_resize(NULL, (size_t)count, sizeof *fds);
    const ch_stream streams[] = {process->in, process->out, process->err};
    for (int i = 0; i < 3; i++)
        fds[i] = streams[i].given ? streams[i].fd : -1;
    for (int i = 3; i < count; i++)
        fds[i] = process->more[i - 3];

    int report[2];
    if (ch_pipe(report, err) < 0)
        return -1;
    CH_AUTO_FD int reading = report[0];
    pid_t child = start_child(process, &env, fds, count, report[1]);
    ch_close(&report[1]);
    if (child < 0)
        return ch_fail_errno(err, "cannot start %s", process->argv[0]);
    int cause = 0;
    while (read(reading, &cause, sizeof cause) < 0 && errno == EINTR)
        continue;
    if (cause || process->detached)
        ch_wait(child);
    else if (pid)
        *pid = child;
    errno = cause;
    return cause ? ch_fail_errno(err, "cannot run %s", process->argv[0]) : 0;
}

int ch_exit_code(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int ch_wait(pid_t pid)
{
    int status;
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return -1;
    return ch_exit_code(status);
}

int ch_job_start(ch_job *job, const ch_process *process, ch_error *err)
{
    ch_process piped = *process;
    ch_stream *streams[] = {&piped.out, &piped.err};
    int ends[2][2] = {{-1, -1}, {-1, -1}};
    int result = 0;
    for (int i = 0; i < 2 && result == 0; i++) {
        if (!streams[i]->given) {
            result = ch_pipe(ends[i], err);
            *streams[i] = CH_FD(ends[i][1]);
        }
    }
    if (result == 0)
        result = ch_spawn(&piped, &job->pid, err);
    for (int i = 0; i < 2; i++) {
        ch_close(&ends[i][1]);
        if (result < 0)
            ch_close(&ends[i][0]);
        job->pipes[i] = ends[i][0];
    }
    return result;
}

/* copilot_here blocks the signals that end a run while plugins do slow work, so an interruption
 * shows as a pending signal. */
static bool is_interrupted(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
            sigismember(&pending, SIGHUP) || sigismember(&pending, SIGQUIT));
}

static int check_time_and_signals(int64_t start, int seconds, ch_error *err)
{
    if (seconds && ch_now_ms() - start > (int64_t)seconds * 1000)
        return ch_fail(err, "it gave no answer in %d seconds", seconds);
    return is_interrupted() ? ch_fail(err, "interrupted") : 0;
}

/* Gives the exit code. The child has closed its output and is usually about to exit, so this polls
 * after 50 microseconds at first, and slows down to about 20 ms. */
static int reap(pid_t pid, int64_t start, int seconds, ch_error *err)
{
    for (useconds_t pause = 50;; pause += pause < 20000 ? pause / 2 : 0) {
        int status;
        pid_t ended = waitpid(pid, &status, WNOHANG);
        if (ended)
            return ended < 0 ? ch_fail_errno(err, "cannot wait for it") : ch_exit_code(status);
        if (check_time_and_signals(start, seconds, err) < 0)
            return -1;
        usleep(pause);
    }
}

static int collect(ch_job *job, int64_t start, int seconds, ch_strbuf *texts[2], ch_error *err)
{
    while (job->pipes[0] >= 0 || job->pipes[1] >= 0) {
        struct pollfd polls[] = {{.fd = job->pipes[0], .events = POLLIN},
                                 {.fd = job->pipes[1], .events = POLLIN}};
        if (check_time_and_signals(start, seconds, err) < 0)
            return -1;
        if (poll(polls, 2, 100) <= 0)
            continue;
        for (int i = 0; i < 2; i++) {
            char chunk[16384];
            ssize_t got = polls[i].revents ? read(job->pipes[i], chunk, sizeof chunk) : 0;
            if (got > 0)
                ch_strbuf_add(texts[i], chunk, (size_t)got);
            else if (polls[i].revents)
                ch_close(&job->pipes[i]);
            if (texts[i]->length > CH_OUTPUT_LIMIT)
                return ch_fail(err, "its output passed the limit of %d bytes", CH_OUTPUT_LIMIT);
        }
    }
    return 0;
}

int ch_job_finish(ch_job *job, int seconds, ch_strbuf *output, ch_error *err)
{
    enum {
        ERROR_TAIL_BYTES = 1000
    };
    CH_AUTO_STRBUF ch_strbuf unwanted = {0};
    CH_AUTO_STRBUF ch_strbuf error_output = {0};
    ch_strbuf *texts[] = {output ? output : &unwanted, &error_output};
    ch_strbuf_puts(texts[0], "");
    int64_t start = ch_now_ms();
    int code =
        collect(job, start, seconds, texts, err) < 0 ? -1 : reap(job->pid, start, seconds, err);
    if (code < 0) {
        ch_job_cancel(job);
        return -1;
    }
    job->pid = 0;
    if (error_output.length > ERROR_TAIL_BYTES)
        ch_strbuf_consume(&error_output, error_output.length - ERROR_TAIL_BYTES);
    if (code != 0 && error_output.length && *ch_trim(error_output.data))
        (void)ch_fail(err, "%s", error_output.data);
    else if (code != 0)
        (void)ch_fail(err, "it exited with %d", code);
    return code;
}

void ch_job_cancel(ch_job *job)
{
    if (job->pid <= 0)
        return;
    kill(job->pid, SIGKILL);
    ch_wait(job->pid);
    job->pid = 0;
    ch_close(&job->pipes[0]);
    ch_close(&job->pipes[1]);
}

int ch_run(const ch_process *process, int seconds, ch_strbuf *output, ch_error *err)
{
    ch_job job = {0};
    return ch_job_start(&job, process, err) < 0 ? -1 : ch_job_finish(&job, seconds, output, err);
}
