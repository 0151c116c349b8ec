/* Starts the broker's program, carries out its orders, and sees that it clears up. */
#include "common/json/log.h"
#include "plugin.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/text.h"

#define FOLDER "broker"

enum {
    SETUP_LIMIT = 16 << 20,
    CLEAN_SECONDS = 600,
};

/* Whether containers may bind this mount. The system's folders and copilot_here's own are excluded:
 * as root, a container could read more of them than the sandbox can. A cover or pin is treated like
 * the mount that it lies in. */
static bool is_shared(const ch_host *host, const ch_plan *plan, const ch_mount *mount)
{
    while (mount && ch_list_has(CH_LIST(CH_ROLE_COVER, CH_ROLE_PIN), mount->entry.role) &&
           !ch_equal(mount->target, "/")) {
        CH_AUTO char *parent = ch_path_parent(mount->target);
        mount = ch_mount_holding(host, plan, parent);
    }
    return mount && !ch_equal(mount->entry.role, CH_ROLE_SYSTEM) &&
           !ch_equal(mount->entry.role, CH_ROLE_LAUNCHER);
}

static void add_mounts(const ch_host *host, const ch_plan *plan, cJSON *list)
{
    CH_EACH (ch_mount, mount, host, plan) {
        cJSON *item = cJSON_CreateObject();
        cJSON_AddItemToArray(list, item);
        cJSON_AddStringToObject(item, "source", mount->source);
        cJSON_AddStringToObject(item, "target", mount->target);
        cJSON_AddNumberToObject(item, "access", mount->access);
        cJSON_AddBoolToObject(item, "shared", is_shared(host, plan, mount));
    }
}

/* A folder that we hold open is bound by a path under /proc, which means another process to an
 * engine that runs outside our PID namespace. The kernel shows such a peer as process 0. */
static bool can_hold_folders(CH_UNUSED const ch_engine *engine, CH_UNUSED const char *socket)
{
#ifdef __linux__
    if (!engine->endpoint || !engine->same_kernel || engine->rootless)
        return false;
    ch_error err;
    struct ucred peer;
    CH_AUTO_FD int fd = ch_unix_connect(socket, &err);
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.pid != 0;
#else
    return false;
#endif
}

/* What containers need to go out through the sandbox's proxy: "proxy" and "trust", which are
 * objects of variables; the CA file on the host and inside; and the file that is the sandbox's
 * resolv.conf. */
static void describe_outbound(const ch_host *host, const ch_plan *plan, cJSON *outbound)
{
    const char *share = host->place(plan)->share;
    cJSON_AddStringToObject(outbound, "share", share);
    CH_EACH (ch_variable, variable, host, plan) {
        const char *role = variable->entry.role;
        if (!variable->value ||
            !ch_list_has(CH_LIST(CH_ROLE_PROXY, CH_ROLE_TRUST), role ? role : ""))
            continue;
        json_set(json_object_at(outbound, role), variable->name,
                 cJSON_CreateString(variable->value));
        const char *rest = ch_skip_prefix(variable->value, CH_SANDBOX_SHARE);
        if (rest) {
            json_set(outbound, "ca_target", cJSON_CreateString(variable->value));
            json_set(outbound, "ca_source",
                     cJSON_CreateString(host->keep(host, "%s%s", share, rest)));
        }
    }
    CH_EACH (ch_mount, mount, host, plan)
        if (ch_equal(mount->target, "/etc/resolv.conf"))
            json_set(outbound, "resolver", cJSON_CreateString(mount->source));
}

static int write_setup(const ch_host *host, const ch_plan *plan, const ch_engine *engine,
                       ch_error *err)
{
    const struct state *state = host->state;
    const char *socket = engine->endpoint ? ch_skip_prefix(engine->endpoint, "unix://")
                                          : host->keep(host, "%s/" SERVICE_SOCKET, state->folder);
    if (!socket)
        return ch_fail(err,
                       "the Docker broker needs an engine on a Unix socket, and %s is at %s; "
                       "choose another with DOCKER_HOST",
                       engine->name, engine->endpoint);
    CH_AUTO_JSON cJSON *setup = cJSON_CreateObject();
    cJSON_AddStringToObject(setup, "id", host->place(plan)->id);
    cJSON_AddStringToObject(setup, "engine", socket);
    cJSON_AddStringToObject(setup, "rules", state->text);
    cJSON_AddStringToObject(setup, "copies", host->keep(host, "%s/" COPIES_FOLDER, state->folder));
    cJSON_AddNumberToObject(setup, "network", ch_network_of(host, plan));
    cJSON_AddBoolToObject(setup, "can_hold_folders", can_hold_folders(engine, socket));
    if (engine->same_kernel)
        cJSON_AddStringToObject(setup, "socket",
                                host->keep(host, "%s/" BROKER_SOCKET, state->folder));
    if (!engine->endpoint)
        json_set(setup, "service", json_from_list(engine->cli));
    if (host->find(plan, ch_gate_kind, CH_ROLE_PROXY))
        describe_outbound(host, plan, json_object_at(setup, "outbound"));
    add_mounts(host, plan, json_array_at(setup, "mounts"));
    CH_AUTO char *text = cJSON_PrintUnformatted(setup);
    if (ch_make_folders(state->folder, 0700, err) < 0)
        return -1;
    return ch_write_below(state->folder, SETUP_FILE, text, strlen(text), 0600, false, err);
}

static const char *program_path(const ch_host *host)
{
    return host->keep(host, "%s/docker-broker", host->paths->libexec);
}

/* The program is not killed when the monitor dies. When its channel closes, for whatever reason, it
 * removes what the sandbox created and then ends. */
static int spawn_program(const ch_host *host, ch_error *err)
{
    struct state *state = host->state;
    bool logging = state->rules.switches.logging || state->rules.switches.monitor;
    CH_AUTO_FD int log = logging ? json_log_open(host, "docker-broker.jsonl", err) : -1;
    int ends[2];
    if ((logging && log < 0) || ch_socket_pair(SOCK_STREAM, ends, err) < 0)
        return -1;
    CH_AUTO_FD int ours = ends[0];
    CH_AUTO_FD int theirs = ends[1];
    ch_process process = {.argv = CH_LIST(program_path(host), "serve", state->folder),
                          .folder = state->folder,
                          .err = CH_FD(STDERR_FILENO),
                          .more = (const int[]){theirs, log},
                          .more_count = logging ? 2 : 1,
                          .own_session = true};
    if (ch_spawn(&process, &state->program, err) < 0)
        return -1;
    state->channel = ch_take_fd(&ours);
    return 0;
}

int broker_start(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    struct state *state = host->state;
    const ch_engine *described = NULL;
    if (!state->text)
        return 0;
    if (host->describe_engine(host, &described, err) < 0)
        return ch_fail_within(err, "the Docker broker needs Docker or Podman");
    ch_engine found = *described;
    const ch_engine *engine = &found;
    /* An engine on another kernel has a service already, and its client cannot start one. */
    if (!found.endpoint && !found.same_kernel &&
        service_find(host, found.cli, &found.endpoint, err) < 0)
        return -1;
    state->folder = host->keep(host, "%s/" FOLDER, host->place(plan)->folder);
    if (write_setup(host, plan, engine, err) < 0 ||
        (!engine->endpoint && service_start(engine->cli, state->folder, &state->service, err) < 0))
        return -1;
    return spawn_program(host, err);
}

static int carry_out(const ch_host *host, const struct order *order, int *fd, ch_error *err)
{
    const struct state *state = host->state;
    ch_gate gate = {CH_ENTRY(ch_gate)};
    switch (order->kind) {
    case ORDER_READY:
        gate.path = SANDBOX_SOCKET;
        return host->listen(host, state->sandbox, &gate, fd, err);
    case ORDER_LISTEN:
        gate.port = order->port;
        return host->listen(host, state->sandbox, &gate, fd, err);
    case ORDER_DIAL:
        return dial_container(host, order, fd, err);
    case ORDER_HOLD_BRIDGE:
    case ORDER_GATEWAY:
    case ORDER_NETWORK_GATEWAY:
        return start_idle_sandbox(host, order, err);
    default:
        release_idle_sandboxes(host, order->container);
        return 0;
    }
}

static int on_order(const ch_host *host, int channel, CH_UNUSED void *data, ch_error *err)
{
    struct order order;
    if (recv(channel, &order, sizeof order, MSG_WAITALL) != sizeof order) {
        host->watch(host, channel, NULL, NULL);
        return ch_fail(err, "the Docker broker has stopped");
    }
    order.container[sizeof order.container - 1] = order.started[sizeof order.started - 1] = '\0';
    order.image[sizeof order.image - 1] = order.address[sizeof order.address - 1] = '\0';
    struct order_reply reply = {0};
    CH_AUTO_FD int fd = -1;
    if (carry_out(host, &order, &fd, err) < 0) {
        if (order.kind == ORDER_READY)
            return -1;
        host->say(host, CH_LEVEL_DEBUG, "the Docker broker: %s", err->message);
        (void)snprintf(reply.failure, sizeof reply.failure, "%s", err->message);
    }
    (void)ch_send_with_fd(channel, &reply, sizeof reply, fd);
    return 0;
}

int broker_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    struct state *state = host->state;
    if (!state->program)
        return 0;
    state->sandbox = sandbox;
    if ((state->service && service_await(state->folder, &state->service, err) < 0) ||
        on_order(host, state->channel, NULL, err) < 0)
        return -1;
    host->watch(host, state->channel, on_order, NULL);
    return 0;
}

/* For when the program could not clear up by itself. */
static int clean(const ch_host *host, const char *folder, ch_error *err)
{
    CH_AUTO char *used = ch_path_join(folder, USED_FILE);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (!ch_exists(used))
        return 0;
    if (ch_read_below(folder, SETUP_FILE, SETUP_LIMIT, &text, err) < 0)
        return -1;
    CH_AUTO_JSON cJSON *setup = cJSON_Parse(ch_strbuf_text(&text));
    CH_AUTO_STRVEC ch_strvec cli = {0};
    CH_CLEANUP(service_stop) pid_t service = 0;
    json_strings(setup, "service", &cli);
    if (cli.count && (service_start(ch_strvec_list(&cli), folder, &service, err) < 0 ||
                      service_await(folder, &service, err) < 0))
        return -1;
    ch_process process = {.argv = CH_LIST(program_path(host), "clean", folder)};
    return ch_run(&process, CLEAN_SECONDS, NULL, err) == 0 ? 0 : -1;
}

int broker_stop(const ch_host *host, CH_UNUSED const ch_plan *plan, ch_error *err)
{
    struct state *state = host->state;
    release_idle_sandboxes(host, NULL);
    if (state->program) {
        host->watch(host, state->channel, NULL, NULL);
        ch_close(&state->channel);
        (void)ch_wait(state->program);
        state->program = 0;
    }
    service_stop(&state->service);
    return state->folder ? clean(host, state->folder, err) : 0;
}

int broker_recover(const ch_host *host, const ch_place *dead, ch_error *err)
{
    CH_AUTO char *folder = ch_path_join(dead->folder, FOLDER);
    return clean(host, folder, err);
}
