#include "serve.h"

#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/tcp.h"

enum {
    ACCEPTS_AT_ONCE = 64, /* after this many, the monitor's event loop gets to run again */
};

static void end_relay(const ch_host *host)
{
    struct ports *ports = host->state;
    host->watch(host, ports->to_relay, NULL, NULL);
    ch_close(&ports->to_relay);
    ch_wait(ports->relay);
    ports->relay = 0;
}

/* The relay never writes to us, so its socket is readable only when it has died. */
static int on_relay_died(const ch_host *host, CH_UNUSED int fd, CH_UNUSED void *data,
                         CH_UNUSED ch_error *err)
{
    end_relay(host);
    host->say(host, CH_LEVEL_WARNING,
              "the relay for --host-port and --publish has stopped, and its connections are "
              "closed; the next connection starts a new one");
    return 0;
}

static int start_relay(const ch_host *host, ch_error *err)
{
    struct ports *ports = host->state;
    int ends[2];
    if (ch_socket_pair(SOCK_STREAM, ends, err) < 0)
        return -1;
    CH_AUTO_FD int ours = ends[0];
    CH_AUTO_FD int theirs = ends[1];
    CH_AUTO char *program = ch_path_join(host->paths->libexec, "ports-relay");
    ch_process relay = {.argv = CH_LIST(program),
                        .clear_env = true,
                        .in = CH_FD(theirs),
                        .err = CH_FD(STDERR_FILENO),
                        .own_session = true};
    if (ch_spawn(&relay, &ports->relay, err) < 0)
        return -1;
    ports->to_relay = ch_take_fd(&ours);
    host->watch(host, ports->to_relay, on_relay_died, NULL);
    return 0;
}

static void give_to_relay(const ch_host *host, int inside, int outside)
{
    const struct ports *ports = host->state;
    ch_error err;
    /* The second try is for a relay whose death we have not noticed yet. */
    for (int attempt = 0; attempt < 2; attempt++) {
        if (!ports->relay && start_relay(host, &err) < 0) {
            host->say(host, CH_LEVEL_WARNING, "%s", err.message);
            return;
        }
        if (ch_send_with_fd(ports->to_relay, "", 1, inside) >= 0 &&
            ch_send_with_fd(ports->to_relay, "", 1, outside) >= 0)
            return;
        on_relay_died(host, -1, NULL, &err);
    }
}

static int dial_other_side(const ch_host *host, const ch_gate *gate)
{
    const struct ports *ports = host->state;
    ch_error err;
    int fd = -1;
    if (gate->use == CH_GATE_HOST_PORT && (fd = ch_tcp_dial(NULL, (uint16_t)gate->host_port)) < 0)
        host->say(host, CH_LEVEL_DEBUG, "nothing listens at the host's port %u", gate->host_port);
    if (gate->use == CH_GATE_PUBLISH &&
        host->dial(host, ports->sandbox, NULL, gate->port, &fd, &err) < 0)
        host->say(host, CH_LEVEL_DEBUG, "%s", err.message);
    return fd;
}

/* A connection is closed if no server listens on the other side. */
static int accept_clients(const ch_host *host, int listener, void *data, CH_UNUSED ch_error *err)
{
    const ch_gate *gate = &((const struct open_port *)data)->gate;
    bool inward = gate->use == CH_GATE_PUBLISH;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        CH_AUTO_FD int client = ch_accept(listener);
        if (client < 0)
            break;
        CH_AUTO_FD int server = dial_other_side(host, gate);
        if (server >= 0)
            give_to_relay(host, inward ? server : client, inward ? client : server);
    }
    return 0;
}

/* Adds the gate to the list, and listens on the host if it is a published port. */
static int add_port(const ch_host *host, const ch_gate *gate, ch_error *err)
{
    struct ports *ports = host->state;
    if (ports->count == PORTS_LIMIT)
        return ch_fail(err, "%s: more ports than the limit of %d", gate->entry.origin, PORTS_LIMIT);
    bool publishes = gate->use == CH_GATE_PUBLISH;
    int listener = publishes ? ch_tcp_listen((uint16_t)gate->host_port) : -1;
    if (publishes && listener < 0)
        return ch_fail(err,
                       "%s: cannot listen at 127.0.0.1:%u: %s; choose another port of the "
                       "host, as in --publish OTHER:%u",
                       gate->entry.origin, gate->host_port, strerror(errno), gate->port);
    ports->open[ports->count++] = (struct open_port){
        .gate = {CH_ENTRY(ch_gate), .entry.origin = host->keep(host, "%s", gate->entry.origin),
                 .use = gate->use, .port = gate->port, .host_port = gate->host_port},
        .listener = listener};
    return 0;
}

static int serve_port(const ch_host *host, struct open_port *port, ch_error *err)
{
    const struct ports *ports = host->state;
    if (port->listener < 0 &&
        host->listen(host, ports->sandbox, &port->gate, &port->listener, err) < 0) {
        ch_error_prefix(err, "%s", port->gate.entry.origin);
        return ch_fail_adding(err, "; choose another from 1024 up, as in --host-port %u:OTHER",
                              port->gate.host_port);
    }
    host->watch(host, port->listener, accept_clients, port);
    return 0;
}

/* Listens on the host's ports before the launch, so that a port in use fails the run before a
 * sandbox is started. */
int ports_start(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    const struct ports *ports = host->state;
    CH_EACH (ch_gate, gate, host, plan)
        if (ports_serves(gate) && add_port(host, gate, err) < 0)
            return -1;
    return ports->count ? start_relay(host, err) : 0;
}

int ports_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    struct ports *ports = host->state;
    ports->sandbox = sandbox;
    for (size_t i = 0; i < ports->count; i++)
        if (serve_port(host, &ports->open[i], err) < 0)
            return -1;
    return 0;
}

int ports_open(const ch_host *host, const ch_gate *gate, ch_error *err)
{
    struct ports *ports = host->state;
    if (add_port(host, gate, err) < 0)
        return -1;
    if (serve_port(host, &ports->open[ports->count - 1], err) == 0)
        return 0;
    ports->count--;
    return -1;
}

int ports_stop(const ch_host *host, CH_UNUSED const ch_plan *plan, ch_error *err)
{
    struct ports *ports = host->state;
    for (size_t i = 0; i < ports->count; i++) {
        struct open_port *port = &ports->open[i];
        if (port->listener < 0)
            continue;
        /* A command may connect, write and exit before we have accepted. */
        if (port->gate.use == CH_GATE_HOST_PORT)
            accept_clients(host, port->listener, port, err);
        host->watch(host, port->listener, NULL, NULL);
        ch_close(&port->listener);
    }
    if (ports->relay > 0)
        end_relay(host);
    ports->count = 0;
    return 0;
}
