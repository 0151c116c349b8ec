/* Passes the host's certificates, package mirrors, time zone, umask and resource limits into the
 * sandbox. It passes no credential. */
#include "environment.h"

#include "util/entries.h"

#include <sys/resource.h>
#include <sys/stat.h>

/* The guest applies this variable to the command, and then removes it. */
static int add_umask(const ch_host *host, ch_plan *plan, ch_error *err)
{
    mode_t mask = umask(0);
    umask(mask);
    return ch_add_variable(host, plan, "COPILOT_HERE_UMASK",
                           host->keep(host, "%03o", (unsigned)mask), err);
}

/* Passes the user's ulimits in variables, which the guest applies and removes. Most are passed only
 * from Linux, since other systems' defaults are too low for Linux's tools. */
static int add_limits(const ch_host *host, ch_plan *plan, ch_error *err)
{
    static const struct {
        const char *variable;
        int resource;
        rlim_t usual; /* a limit with this value is not passed, so the runtime's default applies */
    } limits[] = {
#ifdef __linux__
        {"COPILOT_HERE_ULIMIT_FILES", RLIMIT_NOFILE, 1024},
        {"COPILOT_HERE_ULIMIT_STACK", RLIMIT_STACK, 8 << 20},
        /* An engine allows core dumps of any size, which would land in the project. */
        {"COPILOT_HERE_ULIMIT_CORE", RLIMIT_CORE, RLIM_INFINITY},
#endif
        {"COPILOT_HERE_ULIMIT_SIZE", RLIMIT_FSIZE, RLIM_INFINITY},
    };
    for (size_t i = 0; i < CH_COUNT(limits); i++) {
        struct rlimit limit;
        if (getrlimit(limits[i].resource, &limit) == 0 && limit.rlim_cur != limits[i].usual &&
            ch_add_variable(host, plan, limits[i].variable,
                            host->keep(host, "%llu", (unsigned long long)limit.rlim_cur), err) < 0)
            return -1;
    }
    return 0;
}

/* Agents run commands in login shells, where /etc/profile may reset PATH. This ~/.profile puts our
 * folders back. */
static void keep_path_in_login_shells(const ch_host *host, const ch_plan *plan)
{
    if (!home_is_mounted_at(host, plan, ".profile"))
        home_files_add(host, ".profile",
                       "case $PATH in *\"$COPILOT_HERE_PATH\"*) ;; "
                       "*) PATH=$COPILOT_HERE_PATH:$PATH ;; esac\n");
}

static void release(const ch_host *host)
{
    environment *state = host->state;
    ch_strvec_free(&state->ca_files);
    ch_strvec_free(&state->home_paths);
    ch_strvec_free(&state->home_texts);
    *state = (environment){0};
}

static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    release(host); /* a command may build more than one plan */
    if (ch_setting_on(host, "environment.certificates") && certificates_add(host, plan, err) < 0)
        return -1;
    if (mirrors_add(host, plan, err) < 0 || time_zone_add(host, plan, err) < 0)
        return -1;
    keep_path_in_login_shells(host, plan);
    return add_umask(host, plan, err) < 0 ? -1 : add_limits(host, plan, err);
}

static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    if (certificates_write(host, plan, err) < 0 || home_files_write(host, plan, err) < 0)
        return -1;
    return time_zone_write(host, err);
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "environment.certificates", .type = CH_BOOLEAN, .fallback = "true",
               .flags = CH_SETTING_GRANT_IF_ON, .grant = "show your CA certificates to the sandbox",
               .help = "on an open network, trust the certificate authorities that the host does"),
    CH_SETTING(.name = "environment.mirrors", .type = CH_BOOLEAN, .fallback = "true",
               .flags = CH_SETTING_NOT_LOCAL,
               .help = "use the host's package mirrors, without their credentials"),
    {0},
};

static const ch_ops ops = {
    .size = sizeof ops, .adjust = adjust, .prepare = prepare, .release = release};

CH_PLUGIN(.kind = CH_KIND_MOUNT, .order = 60, .name = "environment",
          .help = "the host's certificates, package mirrors and time zone",
          .state_size = sizeof(environment), .settings = settings, .ops = &ops)
