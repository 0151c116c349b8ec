/*
 * A third party's runtime that cannot bind. Its volume is a folder of the home, and bubblewrap runs
 * the sandbox from that. While the file ~/unreachable exists, the volume cannot be reached.
 */
#define _GNU_SOURCE
#include <copilot_here/plugin.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WORD_LIMIT = 1000
};

/* Starts a shell script with four descriptors, of which -1 leaves one as it is. */
static int start(const char *script, const char *const *words, const int fds[4], pid_t *pid,
                 ch_error *err)
{
    const char *argv[WORD_LIMIT + 4] = {"/bin/sh", "-c", script};
    for (size_t i = 0; words[i]; i++)
        argv[3 + i] = words[i];
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    for (int i = 0; i < 4; i++)
        if (fds[i] >= 0)
            posix_spawn_file_actions_adddup2(&files, fds[i], i);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    int failure = posix_spawn(pid, argv[0], &files, &attributes, (char *const *)argv,
                              (char *[]){"PATH=/usr/bin:/bin", NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure ? ch_fail(err, "cannot start a shell") : 0;
}

static int run(const char *script, const char *const *words, ch_error *err)
{
    pid_t pid;
    int status = 1;
    if (start(script, words, (int[]){-1, -1, -1, -1}, &pid, err) == 0)
        waitpid(pid, &status, 0);
    return status ? ch_fail(err, "this failed: %s", script) : 0;
}

static const char *volume_of(const ch_host *host, const ch_place *place)
{
    return host->keep(host, "%s/volumes/%s", host->paths->home, place->id);
}

static int check_reachable(const ch_host *host, ch_error *err)
{
    bool cut = access(host->keep(host, "%s/unreachable", host->paths->home), F_OK) == 0;
    return cut ? ch_fail(err, "the volume is out of reach") : 0;
}

static int open_volume(const ch_host *host, const ch_plan *plan, const ch_volume *volume,
                       ch_error *err)
{
    const ch_place *place = host->place(plan);
    const char *named =
        place->name ? host->keep(host, "%s/named/%s", host->paths->home, place->name) : "";
    (void)volume;
    return run("if [ \"$1\" ]; then mkdir -p \"$1\" \"${0%/*}\"; ln -s \"$1\" \"$0\"; "
               "else mkdir -p \"$0\"; fi",
               CH_LIST(volume_of(host, place), named), err);
}

static int serve_volume(const ch_host *host, const ch_place *place, const ch_volume *volume, int fd,
                        int errors, pid_t *pid, ch_error *err)
{
    if (check_reachable(host, err) < 0)
        return -1;
    return start("cd \"$0\" && exec \"$1\" serve", CH_LIST(volume_of(host, place), volume->program),
                 (int[]){fd, fd, errors, -1}, pid, err);
}

static int find_volume(const ch_host *host, const ch_place *place, ch_error *err)
{
    return check_reachable(host, err) < 0 ? -1 : access(volume_of(host, place), F_OK) == 0;
}

static int close_volume(const ch_host *host, const ch_place *place, ch_error *err)
{
    return run("[ -L \"$0\" ] || chmod -Rf u+rwX \"$0\"; rm -rf \"$0\"",
               CH_LIST(volume_of(host, place)), err);
}

/* bubblewrap cannot start a second program later, so the guest's relay starts with the guest. The
 * plugin's state is the other end of the relay's socket. */
static int launch(const ch_host *host, const ch_plan *plan, const ch_launch *launch, pid_t *pid,
                  ch_error *err)
{
    const char *words[WORD_LIMIT] = {"sh"};
    size_t count = 1;
    CH_EACH (ch_mount, mount, host, plan) {
        words[count++] = mount->access == CH_ACCESS_READ_WRITE ? "--bind" : "--ro-bind";
        words[count++] =
            host->keep(host, "%s/%s", volume_of(host, host->place(plan)), mount->in_volume);
        words[count++] = mount->target;
    }
    CH_EACH_STRING (word, CH_LIST("sh", "-c", "(\"$1\" relay \"$0\" <&3 >&3 &); exec \"$@\" 3>&-",
                                  host->place(plan)->id))
        words[count++] = word;
    CH_EACH_STRING (word, launch->argv)
        words[count++] = word;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return ch_fail(err, "cannot make a socket");
    int result = start("exec bwrap --unshare-all --die-with-parent --proc /proc --dev /dev "
                       "--tmpfs /tmp --tmpfs /run --ro-bind /usr /usr --symlink usr/bin /bin "
                       "--symlink usr/lib /lib --symlink usr/lib64 /lib64 "
                       "--ro-bind /etc/hosts /etc/hosts \"$@\"",
                       words, (int[]){launch->in, launch->out, launch->err, ends[1]}, pid, err);
    close(ends[1]);
    *(int *)host->state = ends[0];
    return result;
}

static int stream(const ch_host *host, const ch_plan *plan, const char *const *argv, int fd,
                  pid_t *pid, ch_error *err)
{
    int relay = *(int *)host->state;
    (void)plan, (void)argv;
    int result =
        start("exec socat 0 fd:3 2>/dev/null", CH_LIST("sh"), (int[]){fd, fd, fd, relay}, pid, err);
    close(relay);
    return result;
}

static int probe(const ch_host *host, ch_error *err)
{
    (void)host, (void)err;
    return 0;
}

static bool needs_copies(const ch_host *host)
{
    (void)host;
    return true;
}

static const ch_runtime_ops runtime = {.size = sizeof runtime,
                                       .can =
                                           CH_CAN_READ_ONLY | CH_CAN_NO_NETWORK | CH_ONLY_IF_NAMED,
                                       .probe = probe,
                                       .launch = launch,
                                       .stream = stream,
                                       .needs_copies = needs_copies,
                                       .open_volume = open_volume,
                                       .serve_volume = serve_volume,
                                       .find_volume = find_volume,
                                       .close_volume = close_volume};

CH_PLUGIN(.kind = CH_KIND_RUNTIME, .order = 95, .name = "copying", .state_size = sizeof(int),
          .help = "a folder of the home, as if it were another machine", .runtime = &runtime)
