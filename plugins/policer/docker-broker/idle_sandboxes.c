/* Starts and ends idle sandboxes, in which only the guest runs. The broker uses them to connect to
 * a container's ports, to keep a sealed network's bridge up, and as gateways to Airlock. */
#include "plugin.h"
#include "util/entries.h"
#include "util/text.h"

struct idle_sandbox {
    struct idle_sandbox *next;
    /* The order that started it, which names the container and its start time. */
    struct order first;
    ch_sandbox *sandbox;
};

void release_idle_sandboxes(const ch_host *host, const char *container)
{
    struct idle_sandbox **link = &((struct state *)host->state)->idle_sandboxes;
    while (*link) {
        struct idle_sandbox *idle = *link;
        if (container && !ch_equal(idle->first.container, container)) {
            link = &idle->next;
            continue;
        }
        *link = idle->next;
        ch_error err;
        if (host->wait(host, idle->sandbox, true, &(int){0}, &err) < 0)
            host->say(host, CH_LEVEL_DEBUG, "%s", err.message);
        free(idle);
    }
}

static int make_gateway(const ch_host *host, const struct order *order, ch_plan *plan,
                        ch_error *err)
{
    const ch_plan *own = host->plan_of(((const struct state *)host->state)->sandbox);
    const ch_gate *proxy = (const ch_gate *)host->find(own, ch_gate_kind, CH_ROLE_PROXY);
    if (!proxy)
        return ch_fail(err, "the sandbox has no proxy");
    ch_gate gate = *proxy;
    gate.outbound = order->kind == ORDER_GATEWAY ? CH_OUTBOUND_LOOPBACK : CH_OUTBOUND_NETWORK;
    CH_AUTO char *run = ch_format("--label=" LABEL_HELPER "=%s", host->place(own)->id);
    CH_AUTO char *key = ch_format("--label=" LABEL_GATEWAY "=%s", order->container);
    CH_AUTO char *dns = *order->address ? ch_format("--dns=%s", order->address) : NULL;
    if (host->add(host, plan, &gate.entry, err) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_engine_flag, .argv = CH_LIST(run, key, dns), .known = true);
}

/* Only the guest runs there, so any image that the engine has will do. */
static int launch(const ch_host *host, const struct order *order, ch_sandbox **sandbox,
                  ch_error *err)
{
    const struct state *state = host->state;
    bool dials = order->kind == ORDER_DIAL;
    bool on_engine = host->runtime(host)->runtime->can & CH_IS_ENGINE;
    const ch_image *image =
        dials && on_engine ? CH_FIRST(ch_image, host, host->plan_of(state->sandbox)) : NULL;
    CH_AUTO char *network = ch_format("%s%s", dials ? "container:" : "", order->container);
    ch_plan *plan = NULL;
    if (host->new_plan(host, &plan, err) < 0)
        return -1;
    bool joins = order->kind != ORDER_GATEWAY;
    if (joins)
        host->remove(plan, host->next(plan, ch_network_kind, NULL));
    if (CH_ADD(host, plan, err, ch_image, .reference = image ? image->reference : order->image,
               .required = true) < 0 ||
        (joins && CH_ADD(host, plan, err, ch_engine_network, .name = network) < 0))
        return -1;
    if (!dials && order->kind != ORDER_HOLD_BRIDGE && make_gateway(host, order, plan, err) < 0)
        return -1;
    return host->launch(host, plan, (const int[]){-1, -1, -1}, sandbox, err);
}

static struct idle_sandbox *find_or_start(const ch_host *host, const struct order *order,
                                          ch_error *err)
{
    struct state *state = host->state;
    struct idle_sandbox *idle = state->idle_sandboxes;
    while (idle && !(ch_equal(idle->first.container, order->container) &&
                     ch_equal(idle->first.started, order->started)))
        idle = idle->next;
    if (!idle) {
        ch_sandbox *sandbox = NULL;
        release_idle_sandboxes(host, order->container);
        if (launch(host, order, &sandbox, err) < 0)
            return NULL;
        idle = ch_alloc(sizeof *idle);
        *idle = (struct idle_sandbox){state->idle_sandboxes, *order, sandbox};
        state->idle_sandboxes = idle;
    }
    return idle;
}

int start_idle_sandbox(const ch_host *host, const struct order *order, ch_error *err)
{
    return find_or_start(host, order, err) ? 0 : -1;
}

int dial_container(const ch_host *host, const struct order *order, int *fd, ch_error *err)
{
    const struct idle_sandbox *idle = find_or_start(host, order, err);
    if (!idle)
        return -1;
    return host->dial(host, idle->sandbox, *order->address ? order->address : NULL, order->port, fd,
                      err);
}
