/* A policer with a gate: each connection to the --doorbell port of the sandbox shows the user a
 * message. */
#include <copilot_here/util/entries.h>
#include <copilot_here/util/tcp.h>

#define ROLE "doorbell"

struct state {
    bool open;
    int listener;
};

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_value *port = host->value(host, "doorbell.port");
    if (!port)
        return 0;
    if (port->number < 1024 || port->number > 65535)
        return ch_fail(err, "%s: choose a port from 1024 to 65535", port->origin);
    return CH_ADD(host, plan, err, ch_gate, CH_FROM(port), .entry.flags = CH_ENTRY_CLAIMED,
                  .entry.role = ROLE, .port = (uint32_t)port->number);
}

/* This reads nothing from the connection. Only a confined helper program should parse bytes from a
 * sandbox. */
static int ring(const ch_host *host, int listener, CH_UNUSED void *data, CH_UNUSED ch_error *err)
{
    CH_AUTO_FD int connection = ch_accept(listener);
    if (connection >= 0)
        host->say(host, CH_LEVEL_INFO, "the agent is calling for you");
    return 0;
}

static int attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    struct state *state = host->state;
    const ch_gate *gate = (const ch_gate *)host->find(host->plan_of(sandbox), ch_gate_kind, ROLE);
    if (!gate)
        return 0;
    if (host->listen(host, sandbox, gate, &state->listener, err) < 0)
        return -1;
    state->open = true;
    host->watch(host, state->listener, ring, NULL);
    return 0;
}

static int stop(const ch_host *host, CH_UNUSED const ch_plan *plan, CH_UNUSED ch_error *err)
{
    const struct state *state = host->state;
    if (state->open) {
        host->watch(host, state->listener, NULL, NULL);
        close(state->listener);
    }
    return 0;
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "doorbell.port", .type = CH_NUMBER,
               .grant = "let the agent call you on port",
               .help = "the port in the sandbox that rings the bell"),
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--doorbell", .argument = "PORT", .setting = "doorbell.port",
              .help = "let the agent call for you by connecting to this port"),
    {0},
};

static const ch_ops ops = {
    .size = sizeof ops, .contribute = contribute, .attach = attach, .stop = stop};

CH_PLUGIN(.kind = CH_KIND_POLICER, .order = 60, .name = "doorbell", .help = "a bell for the agent",
          .state_size = sizeof(struct state), .options = options, .settings = settings, .ops = &ops)
