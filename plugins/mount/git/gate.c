/* Starts and stops the helper programs that serve this plugin's gates. */
#include "mount/git/git.h"
#include "util/path.h"

#include <signal.h>

int gate_start(const ch_host *host, ch_sandbox *sandbox, const ch_gate *gate, const char *program,
               const char *const *arguments, pid_t *pid, ch_error *err)
{
    CH_AUTO_FD int listener = -1;
    if (host->listen(host, sandbox, gate, &listener, err) < 0)
        return -1;
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_adopt(&argv, ch_path_join(host->paths->libexec, program));
    ch_strvec_extend(&argv, arguments);
    const ch_process process = {.argv = ch_strvec_list(&argv),
                                .folder = host->place(host->plan_of(sandbox))->folder,
                                .in = CH_FD(listener),
                                .own_session = true,
                                .tied = true};
    return ch_spawn(&process, pid, err);
}

void gate_stop(pid_t *pid)
{
    if (*pid > 0) {
        kill(-*pid, SIGKILL); /* with its children */
        ch_wait(*pid);
    }
    *pid = 0;
}
