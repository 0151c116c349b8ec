/* --ssh-agent: a gate to the host's SSH agent, which ssh-agent-gate serves. */
#include "mount/git/git.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    KNOWN_HOSTS_LIMIT = 16 << 20
};

static const char role[] = "ssh-agent";
static const char socket_path[] = "/tmp/ssh-agent.sock";

int ssh_contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_value *wanted = host->value(host, "git.ssh_agent");
    if (!wanted->number)
        return 0;
    const char *agent = ch_getenv("SSH_AUTH_SOCK");
    struct stat status;
    if (!agent || stat(agent, &status) < 0 || !S_ISSOCK(status.st_mode))
        return ch_fail(err, "%s: SSH_AUTH_SOCK names no socket; start ssh-agent and run ssh-add",
                       wanted->origin);
    if (CH_ADD(host, plan, err, ch_gate, CH_FROM(wanted), .entry.role = role,
               .use = CH_GATE_SERVICE, .path = socket_path) < 0 ||
        ch_add_variable(host, plan, "SSH_AUTH_SOCK", socket_path, err) < 0)
        return -1;
    host->claim(plan, host->find(plan, ch_gate_kind, role));
    return CH_ADD(host, plan, err, ch_note,
                  .text = "The sandbox can use the keys in your SSH agent.");
}

/* Without these, ssh would stop to ask about every host. */
static int copy_known_hosts(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    static const char name[] = ".ssh/known_hosts";
    CH_AUTO char *path = ch_path_join(host->paths->home, name);
    CH_AUTO_STRBUF ch_strbuf hosts = {0};
    int found = ch_read_file(path, KNOWN_HOSTS_LIMIT, &hosts, err);
    return found <= 0 ? found
                      : ch_write_below(host->place(plan)->home, name, hosts.data, hosts.length,
                                       0600, false, err);
}

int ssh_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    const ch_plan *plan = host->plan_of(sandbox);
    const ch_gate *gate = (const void *)host->find(plan, ch_gate_kind, role);
    if (!gate)
        return 0;
    if (copy_known_hosts(host, plan, err) < 0 || ssh_write_hosts(host, plan, err) < 0)
        return -1;
    return gate_start(host, sandbox, gate, "ssh-agent-gate", CH_LIST(ch_getenv("SSH_AUTH_SOCK")),
                      &((git_state *)host->state)->ssh_gate, err);
}
