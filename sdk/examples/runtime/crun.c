/*
 * A runtime: --runtime crun runs the plan on the host's system folders, with no image or daemon. It
 * cannot give the sandbox a network, so it needs --airlock or --offline. It filters no system
 * calls.
 */
#include <copilot_here/util/entries.h>
#include <copilot_here/util/file.h>
#include <copilot_here/util/spawn.h>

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

/* Adds `before`, then the text as a JSON string. A project chooses the names of its files, so
 * quotes and control characters must be escaped. */
static void put_string(ch_strbuf *json, const char *before, const char *text)
{
    ch_strbuf_printf(json, "%s\"", before);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == '"' || *at == '\\')
            ch_strbuf_printf(json, "\\u%04x", *at);
        else
            ch_strbuf_add(json, at, 1);
    }
    ch_strbuf_puts(json, "\"");
}

static void put_process(ch_strbuf *json, const ch_launch *launch)
{
    ch_strbuf_puts(json, "\"process\": {\"args\": [");
    for (size_t i = 0; launch->argv[i]; i++)
        put_string(json, i ? ", " : "", launch->argv[i]);
    ch_strbuf_puts(json, "],\n");
    ch_strbuf_printf(json,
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

static void put_mounts(ch_strbuf *json, const ch_host *host, const ch_plan *plan)
{
    ch_strbuf_puts(
        json, "\"mounts\": [\n"
              "{\"destination\": \"/proc\", \"type\": \"proc\"},\n"
              "{\"destination\": \"/dev\", \"type\": \"tmpfs\", \"options\": [\"mode=755\"]},\n"
              "{\"destination\": \"/dev/pts\", \"type\": \"devpts\",\n"
              " \"options\": [\"newinstance\", \"ptmxmode=666\"]}");
    CH_EACH_STRING (path, CH_LIST("/dev/shm", "/tmp", "/run")) {
        put_string(json, ",\n{\"destination\": ", path);
        ch_strbuf_puts(json, ", \"type\": \"tmpfs\", \"options\": [\"mode=1777\"]}");
    }
    CH_EACH (ch_mount, mount, host, plan) {
        put_string(json, ",\n{\"destination\": ", mount->target);
        put_string(json, ", \"source\": ", mount->source);
        ch_strbuf_printf(json, ", \"type\": \"bind\", \"options\": [\"rbind\", \"%s\"]}",
                         access_of(mount));
    }
    ch_strbuf_puts(json, "],\n");
}

static void put_namespaces(ch_strbuf *json)
{
    ch_strbuf_printf(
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
    CH_AUTO_STRBUF ch_strbuf json = {0};
    ch_strbuf_puts(
        &json, "{\"ociVersion\": \"1.0.0\", \"root\": {\"path\": \"root\", \"readonly\": true},\n");
    put_process(&json, launch);
    put_mounts(&json, host, plan);
    put_namespaces(&json);
    ch_strbuf_puts(&json, "}\n");
    if (ch_make_folders(host->keep(host, "%s/root", bundle), 0755, err) < 0)
        return -1;
    return ch_write_file(host->keep(host, "%s/config.json", bundle), json.data, 0600, false, err);
}

static const char *bundle_of(const ch_host *host, const ch_plan *plan)
{
    return host->keep(host, "%s/crun", host->place(plan)->folder);
}

static int launch(const ch_host *host, const ch_plan *plan, const ch_launch *launch, pid_t *pid,
                  ch_error *err)
{
    /* A terminal arrives here only from another plugin's side plan. crun would hand it to the
     * sandbox directly, so it is refused. */
    if (isatty(launch->in) || isatty(launch->out) || isatty(launch->err))
        return ch_fail(
            err, "crun cannot keep your terminal out of this sandbox; choose another runtime");
    const char *bundle = bundle_of(host, plan);
    const ch_process crun = {.argv = CH_LIST(CRUN, "--root", bundle, "--cgroup-manager=disabled",
                                             "run", "--bundle", bundle, host->place(plan)->id),
                             .clear_env = true,
                             .in = CH_FD(launch->in),
                             .out = CH_FD(launch->out),
                             .err = CH_FD(launch->err),
                             .own_session = true};
    return write_bundle(host, plan, launch, bundle, err) < 0 ? -1 : ch_spawn(&crun, pid, err);
}

/* The sandbox outlives a crun that was killed. */
static void finish(const ch_host *host, const ch_plan *plan, bool force)
{
    ch_error ignored; /* it may be gone already */
    const ch_process crun = {.argv = CH_LIST(CRUN, "--root", bundle_of(host, plan),
                                             "--cgroup-manager=disabled", "delete", "--force",
                                             host->place(plan)->id)};
    if (force)
        (void)ch_run(&crun, 60, NULL, &ignored);
}

static const ch_ops ops = {.size = sizeof ops, .contribute = contribute};

static const ch_runtime_ops runtime = {.size = sizeof runtime,
                                       .can = CH_CAN_READ_ONLY | CH_CAN_NO_NETWORK,
                                       .probe = probe,
                                       .launch = launch,
                                       .finish = finish};

CH_PLUGIN(.kind = CH_KIND_RUNTIME, .order = 90, .name = "crun",
          .help = "crun, on the host's system folders", .ops = &ops, .runtime = &runtime)
