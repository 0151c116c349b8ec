#include "serve.h"

#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/tcp.h"

enum {
    CALLS_AT_ONCE = 64, /* then the launcher sees to its other duties */
};

static int start_relay(const ch_host *host, struct ports *ports, ch_error *err)
{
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
    return 0;
}

/* The host's ports are taken before the launch, so that one in use costs no sandbox. */
int ports_start(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    struct ports *ports = host->state;
    CH_EACH (ch_gate, gate, host, plan) {
        if (!ports_serves(gate))
            continue;
        bool publishes = gate->use == CH_GATE_PUBLISH;
        int listener = publishes ? ch_tcp_listen((uint16_t)gate->host_port) : -1;
        if (publishes && listener < 0)
            return ch_fail(err,
                           "%s: cannot listen at 127.0.0.1:%u: %s; choose another port of the "
                           "host, as in --publish OTHER:%u",
                           gate->entry.origin, gate->host_port, strerror(errno), gate->port);
        ports->doors = ch_resize(ports->doors, ports->count + 1, sizeof *ports->doors);
        ports->doors[ports->count++] = (struct door){gate, listener};
    }
    return ports->count ? start_relay(host, ports, err) : 0;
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

/* A caller whom nobody answers is hung up on. */
static int take_calls(const ch_host *host, int listener, void *data, ch_error *err)
{
    const struct ports *ports = host->state;
    const ch_gate *gate = ((const struct door *)data)->gate;
    bool inward = gate->use == CH_GATE_PUBLISH;
    for (int i = 0; i < CALLS_AT_ONCE; i++) {
        CH_AUTO_FD int caller = ch_accept(listener);
        if (caller < 0)
            break;
        CH_AUTO_FD int callee = dial_other_side(host, gate);
        if (callee >= 0 && (ch_send_with_fd(ports->to_relay, "", 1, inward ? callee : caller) < 0 ||
                            ch_send_with_fd(ports->to_relay, "", 1, inward ? caller : callee) < 0))
            return ch_fail_errno(err, "the relay for --host-port and --publish has stopped");
    }
    return 0;
}

int ports_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    struct ports *ports = host->state;
    ports->sandbox = sandbox;
    for (size_t i = 0; i < ports->count; i++) {
        struct door *door = &ports->doors[i];
        if (door->listener < 0 &&
            host->listen(host, sandbox, door->gate, &door->listener, err) < 0) {
            ch_error_prefix(err, "%s", door->gate->entry.origin);
            return ch_fail_adding(err, "; choose another from 1024 up, as in --host-port %u:OTHER",
                                  door->gate->host_port);
        }
        host->watch(host, door->listener, take_calls, door);
    }
    return 0;
}

int ports_stop(const ch_host *host, CH_UNUSED const ch_plan *plan, CH_UNUSED ch_error *err)
{
    struct ports *ports = host->state;
    for (size_t i = 0; i < ports->count; i++) {
        struct door *door = &ports->doors[i];
        if (door->listener < 0)
            continue;
        /* A command may call, write and exit before we have answered. */
        if (door->gate->use == CH_GATE_HOST_PORT)
            (void)take_calls(host, door->listener, door, &(ch_error){0});
        host->watch(host, door->listener, NULL, NULL);
        ch_close(&door->listener);
    }
    if (ports->relay > 0) {
        ch_close(&ports->to_relay);
        ch_wait(ports->relay);
    }
    free(ports->doors);
    *ports = (struct ports){0};
    return 0;
}
