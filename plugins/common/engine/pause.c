/* Pauses and resumes a sandbox by sending SIGSTOP and SIGCONT to each of its processes. */
#include "live.h"

#include "util/file.h"

#include <signal.h>

enum {
    STAT_LIMIT = 4096,
    PAUSE_LIMIT_MS = 10000
};

struct process {
    pid_t pid, parent;
    char state;
};

struct processes {
    struct process *items;
    size_t count;
};

static bool read_process(pid_t pid, struct process *process)
{
    ch_error ignored;
    CH_AUTO char *path = ch_format("/proc/%d/stat", pid);
    CH_AUTO_STRBUF ch_strbuf line = {0};
    if (ch_read_file(path, STAT_LIMIT, &line, &ignored) <= 0)
        return false;
    /* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
    const char *rest = strrchr(ch_strbuf_text(&line), ')');
    if (!rest || strlen(rest) < sizeof ") S 1")
        return false;
    *process = (struct process){pid, (pid_t)strtol(rest + 4, NULL, 10), rest[2]};
    return true;
}

/* Lists the guest and its descendants, parents first. Orphans are reparented to the guest, so this
 * finds every process in the sandbox. */
static int list_family(pid_t guest, struct processes *family, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_list_folder("/proc", &names, err) < 0)
        return -1;
    struct process *all = family->items = ch_resize(family->items, names.count + 1, sizeof *all);
    size_t total = 1;
    if (guest <= 0 || !read_process(guest, &all[0]))
        return ch_fail(err, "the sandbox's processes cannot be seen from here");
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        pid_t pid = (pid_t)strtol(name, NULL, 10);
        if (pid > 0 && pid != guest && read_process(pid, &all[total]))
            total++;
    }
    family->count = 1;
    for (size_t parent = 0; parent < family->count; parent++) {
        for (size_t i = family->count; i < total; i++) {
            struct process found = all[i];
            if (found.parent == all[parent].pid) {
                all[i] = all[family->count];
                all[family->count++] = found;
            }
        }
    }
    return 0;
}

static bool was_stopped(const struct paused *paused, pid_t pid)
{
    for (size_t i = 0; i < paused->count; i++)
        if (paused->pids[i] == pid)
            return true;
    return false;
}

/* Whether the state is running (R) or sleeping (S). In any other state, a process with a pending
 * SIGSTOP runs no more of its own code. */
static bool is_awake(char state)
{
    return state == 'R' || state == 'S';
}

/* Stops a process and waits until it has stopped. A parent must stop before its children do, or a
 * shell would notice that its job has stopped. */
static int stop_process(struct paused *paused, pid_t pid, int64_t deadline, ch_error *err)
{
    if (kill(pid, SIGSTOP) < 0)
        return errno == ESRCH ? 0 : ch_fail_errno(err, "cannot stop the sandbox's process %d", pid);
    if (!was_stopped(paused, pid)) {
        paused->pids = ch_resize(paused->pids, paused->count + 1, sizeof pid);
        paused->pids[paused->count++] = pid;
    }
    struct process process;
    while (read_process(pid, &process) && is_awake(process.state) && ch_now_ms() < deadline) {
        kill(pid, SIGSTOP);
        usleep(100);
    }
    return 0;
}

/* Looks again until a whole pass finds nothing to stop, since processes fork meanwhile. */
static int stop_family(struct paused *paused, pid_t guest, struct processes *family, ch_error *err)
{
    int64_t deadline = ch_now_ms() + PAUSE_LIMIT_MS;
    for (bool settled = false; !settled;) {
        if (ch_now_ms() > deadline)
            return ch_fail(err, "the sandbox's processes did not stop");
        if (list_family(guest, family, err) < 0)
            return -1;
        settled = true;
        for (size_t i = 0; i < family->count; i++) {
            const struct process *process = &family->items[i];
            if (process->state == 'T' ||
                (!is_awake(process->state) && was_stopped(paused, process->pid)))
                continue;
            settled = false;
            if (stop_process(paused, process->pid, deadline, err) < 0)
                return -1;
        }
    }
    return 0;
}

/* Resumes only the processes that we stopped and that are still in the sandbox. One that the user
 * had stopped stays stopped, and a PID that was reused outside gets no signal. */
static int resume_family(struct paused *paused, pid_t guest, struct processes *family,
                         ch_error *err)
{
    if (list_family(guest, family, err) < 0)
        return -1;
    for (size_t i = family->count; i-- > 0;)
        if (was_stopped(paused, family->items[i].pid))
            kill(family->items[i].pid, SIGCONT);
    paused_free(paused);
    return 0;
}

int live_pause(struct paused *paused, pid_t guest, bool pause, ch_error *err)
{
    struct processes family = {0};
    int result = (pause ? stop_family : resume_family)(paused, guest, &family, err);
    free(family.items);
    return result;
}

void paused_free(struct paused *paused)
{
    free(paused->pids);
    *paused = (struct paused){0};
}
