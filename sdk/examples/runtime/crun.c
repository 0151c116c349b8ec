/*
 * A runtime: --runtime crun runs the plan on the host's system folders, with no image or daemon.
 * It makes no way out, so it needs --airlock or --offline. It filters no system calls, and
 * with crun 1.8 its terminal keeps the size that it had at the start.
 */
#define _GNU_SOURCE
#include <copilot_here/plugin.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CRUN "/usr/bin/crun"

static int probe(const ch_host *host, ch_error *err)
{
    (void)host;
    if (access(CRUN, X_OK) != 0)
        return ch_fail(err, CRUN " is missing: install the package crun");
    return 0;
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    /* Not all of /etc, which holds credentials. */
    const char *const *paths =
        CH_LIST("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives",
                "/etc/hosts", "/etc/ssl/certs");
    CH_EACH_STRING (path, paths) {
        ch_mount mount = {CH_ENTRY(ch_mount), .entry.role = CH_ROLE_SYSTEM, .source = path,
                          .target = path, .access = CH_ACCESS_READ_ONLY};
        if (access(path, F_OK) == 0 && host->add(host, plan, &mount.entry, err) < 0)
            return -1;
    }
    return 0;
}

/* A project chooses the names of its files, so a path must not be able to end the string. */
static void put_string(FILE *json, const char *before, const char *text)
{
    fprintf(json, "%s\"", before);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == '"' || *at == '\\')
            fprintf(json, "\\u%04x", *at);
        else
            fputc(*at, json);
    }
    fputc('"', json);
}

static void put_process(FILE *json, const ch_launch *launch)
{
    fputs("\"process\": {\"args\": [", json);
    for (size_t i = 0; launch->argv[i]; i++)
        put_string(json, i ? ", " : "", launch->argv[i]);
    fputs("],\n", json);
    /* crun then makes a terminal inside, and copies the bytes to and from the user's. */
    struct winsize size = {0};
    if (launch->terminal) {
        ioctl(launch->out, TIOCGWINSZ, &size);
        fprintf(json, "\"terminal\": true, \"consoleSize\": {\"height\": %u, \"width\": %u},\n",
                size.ws_row, size.ws_col);
    }
    fprintf(json,
            "\"user\": {\"uid\": %u, \"gid\": %u}, \"cwd\": \"/\",\n"
            "\"env\": [\"PATH=/usr/local/bin:/usr/bin:/bin\"],\n"
            "\"capabilities\": {}, \"noNewPrivileges\": true},\n",
            getuid(), getgid());
}

/* "ro" would leave the mounts below a folder writable, and crun 1.8 refuses "rro" for a file. */
static const char *access_of(const ch_mount *mount)
{
    struct stat source;
    if (mount->access == CH_ACCESS_READ_WRITE)
        return "rw";
    return stat(mount->source, &source) == 0 && !S_ISDIR(source.st_mode) ? "ro" : "rro";
}

static void put_mounts(FILE *json, const ch_host *host, const ch_plan *plan)
{
    fputs("\"mounts\": [\n"
          "{\"destination\": \"/proc\", \"type\": \"proc\"},\n"
          "{\"destination\": \"/dev\", \"type\": \"tmpfs\", \"options\": [\"mode=755\"]},\n"
          "{\"destination\": \"/dev/pts\", \"type\": \"devpts\",\n"
          " \"options\": [\"newinstance\", \"ptmxmode=666\"]}",
          json);
    CH_EACH_STRING (path, CH_LIST("/dev/shm", "/tmp", "/run")) {
        put_string(json, ",\n{\"destination\": ", path);
        fputs(", \"type\": \"tmpfs\", \"options\": [\"mode=1777\"]}", json);
    }
    CH_EACH (ch_mount, mount, host, plan) {
        put_string(json, ",\n{\"destination\": ", mount->target);
        put_string(json, ", \"source\": ", mount->source);
        fprintf(json, ", \"type\": \"bind\", \"options\": [\"rbind\", \"%s\"]}", access_of(mount));
    }
    fputs("],\n", json);
}

static void put_namespaces(FILE *json)
{
    fprintf(
        json,
        "\"linux\": {\"namespaces\": [{\"type\": \"user\"}, {\"type\": \"mount\"},\n"
        "{\"type\": \"pid\"}, {\"type\": \"ipc\"}, {\"type\": \"uts\"}, {\"type\": \"network\"}],\n"
        "\"uidMappings\": [{\"containerID\": %u, \"hostID\": %u, \"size\": 1}],\n"
        "\"gidMappings\": [{\"containerID\": %u, \"hostID\": %u, \"size\": 1}]}\n",
        getuid(), getuid(), getgid(), getgid());
}

static int write_bundle(const ch_host *host, const ch_plan *plan, const ch_launch *launch,
                        const char *bundle, ch_error *err)
{
    const char *root = host->keep(host, "%s/root", bundle);
    if (mkdir(bundle, 0700) != 0 || mkdir(root, 0755) != 0)
        return ch_fail(err, "cannot make %s: %s", root, strerror(errno));
    const char *path = host->keep(host, "%s/config.json", bundle);
    FILE *json = fopen(path, "wxe");
    if (!json)
        return ch_fail(err, "cannot make %s: %s", path, strerror(errno));
    fputs("{\"ociVersion\": \"1.0.0\", \"root\": {\"path\": \"root\", \"readonly\": true},\n",
          json);
    put_process(json, launch);
    put_mounts(json, host, plan);
    put_namespaces(json);
    fputs("}\n", json);
    bool failed = ferror(json);
    if (fclose(json) != 0 || failed)
        return ch_fail(err, "cannot write %s: %s", path, strerror(errno));
    return 0;
}

static const char *bundle_of(const ch_host *host, const ch_plan *plan)
{
    return host->keep(host, "%s/crun", host->place(plan)->folder);
}

/* Returns 0 or an error number. */
static int spawn(const char *const *argv, const ch_launch *launch, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, launch->in, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, launch->out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, launch->err, STDERR_FILENO);

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    /* The launcher passes Ctrl-C on, so crun must not hear it too, unless it has the terminal. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              (launch->terminal ? 0 : POSIX_SPAWN_SETSID));

    int failure =
        posix_spawn(pid, CRUN, &files, &attributes, (char *const *)argv, (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

static int launch(const ch_host *host, const ch_plan *plan, const ch_launch *launch, pid_t *pid,
                  ch_error *err)
{
    /* crun would pass these on as they are, and the sandbox could read what the user types. */
    if (!launch->terminal && (isatty(launch->in) || isatty(launch->out) || isatty(launch->err)))
        return ch_fail(err, "crun cannot keep your terminal out of this run: redirect all three "
                            "streams, as in `</dev/null 2>&1 | cat`, or choose another runtime");
    const char *bundle = bundle_of(host, plan);
    if (write_bundle(host, plan, launch, bundle, err) < 0)
        return -1;
    int failure = spawn(CH_LIST(CRUN, "--root", bundle, "--cgroup-manager=disabled", "run",
                                "--bundle", bundle, host->place(plan)->id),
                        launch, pid);
    return failure ? ch_fail(err, "cannot start " CRUN ": %s", strerror(failure)) : 0;
}

/* The sandbox outlives a crun that was killed. */
static void finish(const ch_host *host, const ch_plan *plan, bool force)
{
    if (!force)
        return;
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    ch_launch quiet = {.in = null, .out = null, .err = null};
    pid_t pid;
    if (spawn(CH_LIST(CRUN, "--root", bundle_of(host, plan), "--cgroup-manager=disabled", "delete",
                      "--force", host->place(plan)->id),
              &quiet, &pid) == 0)
        waitpid(pid, NULL, 0);
    close(null);
}

static const ch_ops ops = {.size = sizeof ops, .contribute = contribute};

static const ch_runtime_ops runtime = {.size = sizeof runtime,
                                       .can = CH_CAN_READ_ONLY | CH_CAN_NO_NETWORK,
                                       .probe = probe,
                                       .launch = launch,
                                       .finish = finish};

CH_PLUGIN(.kind = CH_KIND_RUNTIME, .order = 90, .name = "crun",
          .help = "crun, on the host's system folders", .ops = &ops, .runtime = &runtime)
