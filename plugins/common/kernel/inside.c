/* Starts the guest and its relay inside a sandbox that has its own kernel. See layout.h. */
#include "inside.h"

#include "layout.h"
#include "setup.h"
#include "util/file.h"
#include "util/spawn.h"
#include "util/text.h"

#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

enum {
    FAILED = 125
};

int inside_read_strings(const char *path, ch_strvec *strings, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    int found = ch_read_file(path, CH_OUTPUT_LIMIT, &bytes, err);
    for (size_t at = 0; at < bytes.length; at += strlen(bytes.data + at) + 1)
        ch_strvec_push(strings, bytes.data + at);
    return found > 0 ? 0 : found < 0 ? -1 : ch_fail(err, "%s is missing", path);
}

int inside_read_user(uid_t *uid, gid_t *gid, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec ids = {0};
    uint64_t user, group;
    if (inside_read_strings(LAYOUT_USER, &ids, err) < 0)
        return -1;
    if (ids.count != 2 || !ch_parse_number(ids.items[0], UINT32_MAX, &user) ||
        !ch_parse_number(ids.items[1], UINT32_MAX, &group))
        return ch_fail(err, LAYOUT_USER " does not hold two numbers");
    *uid = (uid_t)user;
    *gid = (gid_t)group;
    return 0;
}

/* Returns only on failure. */
static void run_program(const char *argv_path, const int streams[3], inside_step *drop_privileges,
                        ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec argv = {0};
    CH_AUTO_STRVEC ch_strvec env = {0};
    if (inside_read_strings(argv_path, &argv, err) < 0 ||
        inside_read_strings(LAYOUT_ENVIRONMENT, &env, err) < 0 || drop_privileges(err) < 0)
        return;
    (void)signal(SIGPIPE, SIG_DFL);
    if (setsid() >= 0 && dup2(streams[0], STDIN_FILENO) >= 0 &&
        dup2(streams[1], STDOUT_FILENO) >= 0 && dup2(streams[2], STDERR_FILENO) >= 0)
        execve(argv.items[0], argv.items, (char *const *)ch_strvec_list(&env));
    (void)ch_fail_errno(err, "cannot run %s", argv.items[0]);
}

static _Noreturn void exit_with_error(int errors, const ch_error *err)
{
    (void)dprintf(errors, "copilot_here: %s\n", err->message);
    _exit(FAILED);
}

pid_t inside_start(const int streams[3], int stream, inside_step *drop_privileges, ch_error *err)
{
    pid_t guest = unshare(CLONE_NEWPID) < 0 ? -1 : fork();
    if (guest == 0) {
        if (setup_proc(err) == 0)
            run_program(LAYOUT_GUEST, streams, drop_privileges, err);
        exit_with_error(streams[2], err);
    }
    pid_t relay = guest < 0 ? -1 : fork();
    if (relay == 0) {
        run_program(LAYOUT_RELAY, (int[]){stream, stream, streams[2]}, drop_privileges, err);
        exit_with_error(streams[2], err);
    }
    return relay < 0 ? ch_fail_errno(err, "cannot start the guest") : guest;
}

/* The guest's namespace ends only once the relay, which is our child too, has been reaped. */
int inside_wait(pid_t guest)
{
    int status;
    for (pid_t pid; (pid = wait(&status)) != guest;)
        if (pid < 0 && errno != EINTR)
            return FAILED;
    return ch_exit_code(status);
}
