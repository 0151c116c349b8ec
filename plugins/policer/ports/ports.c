/* --host-port and --publish, which forward single TCP ports between the host's loopback and the
 * sandbox's. Each forwarded port is a gate in the plan. This file checks them, and serve.c serves
 * them. */
#include "serve.h"

#include "util/entries.h"
#include "util/text.h"

static const struct direction {
    const char *setting;
    ch_gate_use use;
} directions[] = {{"ports.host", CH_GATE_HOST_PORT}, {"ports.publish", CH_GATE_PUBLISH}};

static bool parse_port(const char *text, uint32_t *port)
{
    uint64_t number = 0;
    bool valid = ch_parse_number(text, UINT16_MAX, &number) && number > 0;
    *port = (uint32_t)number;
    return valid;
}

/* Parses HOST[:SANDBOX]. The sandbox's port defaults to the host's. */
static int parse_ports(const char *text, ch_gate *gate, ch_error *err)
{
    const char *colon = strchr(text, ':');
    CH_AUTO char *first = ch_copy_n(text, strcspn(text, ":"));
    if (parse_port(first, &gate->host_port) && parse_port(colon ? colon + 1 : text, &gate->port))
        return 0;
    return ch_fail(err,
                   "\"%s\" is not a port; give a number from 1 to 65535, or HOST:SANDBOX such as "
                   "8080:3000",
                   text);
}

static int check_ports(CH_UNUSED const ch_host *host, const char *value, ch_error *err)
{
    return parse_ports(value, &(ch_gate){0}, err);
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    for (size_t i = 0; i < CH_COUNT(directions); i++) {
        CH_EACH_VALUE (value, host, directions[i].setting) {
            ch_gate gate = {CH_ENTRY(ch_gate), CH_FROM(value), .use = directions[i].use};
            if (parse_ports(value->text, &gate, err) < 0 ||
                host->add(host, plan, &gate.entry, err) < 0)
                return -1;
        }
    }
    return 0;
}

static bool is_repeat(const ch_gate *gate, const ch_gate *other)
{
    return gate->use == other->use && gate->port == other->port &&
           gate->host_port == other->host_port;
}

/* Two gates cannot listen on the same port. Nor may one gate connect to the port on which another
 * listens: that makes a loop, or exposes a service of the sandbox, such as its proxy, to every user
 * of the host. */
static int check_pair(const ch_gate *gate, const ch_gate *other, ch_error *err)
{
    bool both_publish = gate->use == CH_GATE_PUBLISH && other->use == CH_GATE_PUBLISH;
    bool either_publishes = gate->use == CH_GATE_PUBLISH || other->use == CH_GATE_PUBLISH;
    bool clash_inside = gate->port == other->port && !both_publish;
    if (!clash_inside && !(gate->host_port == other->host_port && either_publishes))
        return 0;
    return ch_fail(err, "%s and %s both use port %u of the %s; move one with HOST:SANDBOX",
                   gate->entry.origin, other->entry.origin,
                   clash_inside ? gate->port : gate->host_port, clash_inside ? "sandbox" : "host");
}

static int claim_gate(const ch_host *host, ch_plan *plan, const ch_gate *gate, ch_error *err)
{
    CH_EACH (ch_gate, other, host, plan) {
        if (other != gate && is_repeat(gate, other))
            host->remove(plan, &other->entry);
        else if (other != gate && check_pair(gate, other, err) < 0)
            return -1;
    }
    host->claim(plan, &gate->entry);
    const char *note = host->keep(host,
                                  gate->use == CH_GATE_PUBLISH
                                      ? "The host's port %u leads to port %u in the sandbox"
                                      : "The host's port %u is open to the sandbox, as port %u",
                                  gate->host_port, gate->port);
    return CH_ADD(host, plan, err, ch_note, .text = note);
}

/* Claims every port gate in the plan, including other plugins'. An agent adds one for a model
 * server on the host. */
static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    size_t count = 0;
    CH_EACH (ch_gate, gate, host, plan) {
        if (!ports_serves(gate))
            continue;
        if (++count > PORTS_LIMIT)
            return ch_fail(err, "%s: more ports than the limit of %d", gate->entry.origin,
                           PORTS_LIMIT);
        if (claim_gate(host, plan, gate, err) < 0)
            return -1;
    }
    return 0;
}

/* Adds a port to a running sandbox, unless it clashes with another gate. Returns 1 if the port is
 * now open or already was, 0 if the gate is not a port, or -1. */
static int add_gate(const ch_host *host, ch_sandbox *sandbox, const ch_gate *gate, ch_error *err)
{
    const struct ports *ports = host->state;
    if (!ports_serves(gate))
        return 0;
    for (size_t i = 0; i < ports->count; i++) {
        if (is_repeat(gate, &ports->open[i].gate))
            return 1;
        if (check_pair(gate, &ports->open[i].gate, err) < 0)
            return -1;
    }
    CH_EACH (ch_gate, other, host, host->plan_of(sandbox))
        if (!ports_serves(other) && check_pair(gate, other, err) < 0)
            return -1;
    return ports_open(host, gate, err) < 0 ? -1 : 1;
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "ports.host", .flags = CH_SETTING_LIST | CH_SETTING_LIVE,
               .check = check_ports,
               .help = "a port of the host's loopback that the sandbox may reach: HOST[:SANDBOX]",
               .grant = "let the sandbox reach this machine's port"),
    CH_SETTING(.name = "ports.publish", .flags = CH_SETTING_LIST | CH_SETTING_LIVE,
               .check = check_ports,
               .help = "a port of the host's loopback that leads into the sandbox: HOST[:SANDBOX]",
               .grant = "let the sandbox serve this machine's port"),
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--host-port", .argument = "PORT", .group = "Network",
              .setting = "ports.host",
              .help = "let the sandbox reach this port of the host's loopback; or HOST:SANDBOX"),
    CH_OPTION(.name = "--publish", .argument = "PORT", .group = "Network",
              .setting = "ports.publish",
              .help = "reach a server in the sandbox from the host's loopback; or HOST:SANDBOX"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops,
                           .contribute = contribute,
                           .adjust = adjust,
                           .start = ports_start,
                           .attach = ports_attach,
                           .stop = ports_stop,
                           .add_gate = add_gate};

CH_PLUGIN(.kind = CH_KIND_POLICER, .order = 30, .name = "ports",
          .help = "single ports between the host's loopback and the sandbox's",
          .state_size = sizeof(struct ports), .options = options, .settings = settings, .ops = &ops)
