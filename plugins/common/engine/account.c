/* Flags that make a container more like the user's own machine. */
#include "parts.h"

#include "util/text.h"

/* Whether SANDBOX_FLAGS has a word that starts with any of these. */
static bool has_flag(const ch_host *host, const ch_plan *plan, const char *const *starts)
{
    CH_EACH (ch_engine_flag, flag, host, plan)
        CH_EACH_STRING (word, flag->argv)
            CH_EACH_STRING (start, starts)
                if (ch_skip_prefix(word, start))
                    return true;
    return false;
}

/* Sets a fixed host name, since some programs encrypt their state with it, and adds it to
 * /etc/hosts, since Java resolves it. An engine refuses a host name for a container that shares
 * another's network. */
static void add_host_name(const ch_host *host, const ch_plan *plan, ch_strvec *argv)
{
    const ch_engine_network *network = CH_FIRST(ch_engine_network, host, plan);
    if (has_flag(host, plan, CH_LIST("--hostname", "-h", "--uts", "--pod", "--no-hosts")) ||
        (network && strchr(network->name, ':')))
        return;
    ch_strvec_push(argv, "--hostname=" CH_SANDBOX_HOSTNAME,
                   "--add-host=" CH_SANDBOX_HOSTNAME ":127.0.0.1");
}

/* The user may reach a project through a supplementary group. The numbers mean nothing to an engine
 * on another machine, and rootless Docker has no way to keep them. */
static void add_groups(const ch_host *host, ch_strvec *argv)
{
    const struct engine *engine = host->state;
    ch_engine facts;
    int count = getgroups(0, NULL);
    if (count <= 0 || engine_describe(host, &facts, &(ch_error){0}) < 0 || !facts.same_kernel)
        return;
    CH_AUTO gid_t *groups = ch_resize(NULL, (size_t)count, sizeof *groups);
    count = getgroups(count, groups);
    for (int i = 0; !engine->facts.rootless && i < count; i++)
        if (groups[i] != getgid())
            ch_strvec_pushf(argv, "--group-add=%u", (unsigned)groups[i]);
    /* This has the effect of Podman's --group-add=keep-groups, but unlike that flag it can be
     * combined with the user's own --group-add. */
    if (engine->facts.rootless && !engine->facts.served)
        ch_strvec_push(argv, "--annotation=run.oci.keep_original_groups=1");
}

void engine_add_account(const ch_host *host, const ch_plan *plan, ch_strvec *argv)
{
    add_host_name(host, plan, argv);
    add_groups(host, argv);
    /* Browsers and PyTorch fail at the usual 64 MB. Only what is written takes memory. */
    if (!has_flag(host, plan, CH_LIST("--shm-size", "--ipc", "--pod")))
        ch_strvec_push(argv, "--shm-size=2g");
}
