/* Starts the proxy, listens to it during the run, and sums up what it blocked. */
#include "airlock.h"

#include "common/json/log.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/text.h"

#include <signal.h>

enum {
    TIMEOUT_SECONDS = 60,
    SUMMARY_LINES = 20,
};

static int spawn(const ch_host *host, const ch_place *place, pid_t *pid, int *channel,
                 ch_error *err)
{
    CH_AUTO char *program = ch_path_join(host->paths->libexec, "airlock-proxy");
    CH_AUTO char *trust = ch_path_join(place->share, TRUST_FOLDER);
    CH_AUTO char *address = ch_path_join(place->folder, ADMIN_SOCKET);
    CH_AUTO_FD int admin = ch_unix_listen(address, err);
    int ends[2];
    if (admin < 0 || ch_socket_pair(SOCK_STREAM, ends, err) < 0)
        return -1;
    CH_AUTO_FD int ours = ends[0], theirs = ends[1];
    ch_process process = {.argv = CH_LIST(program, trust),
                          .more = (const int[]){theirs, admin},
                          .more_count = 2,
                          .own_session = true};
    if (ch_spawn(&process, pid, err) < 0)
        return ch_fail_within(err, "cannot start Airlock's proxy");
    *channel = ch_take_fd(&ours);
    channel_set_timeout(*channel, TIMEOUT_SECONDS);
    return 0;
}

int proxy_spawn(const ch_host *host, ch_plan *plan, ch_error *err)
{
    airlock *state = host->state;
    return state->on ? spawn(host, host->place(plan), &state->proxy, &state->channel, err) : 0;
}

static int send_setup(const ch_host *host, int channel, const cJSON *secrets, ch_error *err)
{
    const airlock *state = host->state;
    bool logging = state->file.switches.logging || state->file.switches.monitor;
    CH_AUTO_FD int log = logging ? json_log_open(host, TRAFFIC_LOG, err) : -1;
    if (logging && log < 0)
        return ch_fail_within(err, "Airlock's log");
    CH_AUTO_JSON cJSON *setup = cJSON_CreateObject();
    rules_write(&state->rules, setup);
    rules_write(&state->expected, json_object_at(setup, "expected"));
    json_set(setup, "presets", json_from_list(ch_strvec_list(&state->presets.names)));
    json_set(setup, "secrets", secrets ? cJSON_Duplicate(secrets, true) : cJSON_CreateArray());
    cJSON_AddBoolToObject(setup, "monitor", state->file.switches.monitor);
    cJSON_AddBoolToObject(setup, "engine_network", state->network.sandbox != NULL);
    cJSON_AddStringToObject(setup, "project", host->paths->project_id);
    return message_send(channel, MESSAGE_SETUP, setup, log, err);
}

int proxy_set_up(const ch_host *host, const ch_plan *plan, ch_error *err)
{
    airlock *state = host->state;
    if (!state->on)
        return 0;
    CH_AUTO_JSON cJSON *secrets = CH_TAKE(state->secrets);
    state->is_set_up = true;
    if (engine_network_join(host, plan, err) < 0)
        return -1;
    return send_setup(host, state->channel, secrets, err);
}

static int await_ready(int channel, ch_error *err)
{
    AUTO_MESSAGE(ready);
    if (message_receive(channel, &ready, err) <= 0 || ready.type != MESSAGE_READY)
        return ch_fail(err, "Airlock's proxy did not start; check the install with --doctor");
    const char *failure = json_string(ready.document.root, "failure");
    return failure ? ch_fail(err, "Airlock: %s", failure) : 0;
}

static void note_block(airlock *state, const cJSON *block)
{
    const char *text = json_string(block, "text"), *fix = json_string(block, "fix");
    const preset *suggested =
        json_string(block, "preset") ? preset_find(json_string(block, "preset")) : NULL;
    if (suggested && !ch_list_has(ch_strvec_list(&state->preset_fixes), suggested->name))
        ch_strvec_push(&state->preset_fixes, suggested->name);
    if (text && state->blocked.count <= SUMMARY_LINES) {
        ch_strvec_adopt(&state->blocked, ch_printable(text, false));
        if (fix && !ch_list_has(ch_strvec_list(&state->fixes), fix))
            ch_strvec_adopt(&state->fixes, ch_printable(fix, false));
    }
}

static void answer_reach(const ch_host *host, const cJSON *question)
{
    const airlock *state = host->state;
    const char *name = json_string(question, "host");
    const cJSON *port = cJSON_GetObjectItem(question, "port");
    ch_error err;
    CH_AUTO_FD int fd = -1;
    CH_AUTO_JSON cJSON *answer = cJSON_CreateObject();
    if (name && port && state->network.sandbox &&
        engine_network_dial(host, name, (uint16_t)port->valueint, &fd, &err) < 0) {
        CH_AUTO char *failure = ch_printable(err.message, false);
        cJSON_AddStringToObject(answer, "failure", failure);
    }
    (void)message_send(state->channel, MESSAGE_REACHED, answer, fd, &err);
}

static void end_proxy(const ch_host *host, bool expected)
{
    airlock *state = host->state;
    host->watch(host, state->channel, NULL, NULL);
    ch_close(&state->channel);
    if (!expected)
        (void)kill(state->proxy, SIGKILL);
    (void)ch_wait(state->proxy);
    state->proxy = 0;
}

/* Deals with the proxy's next message. False if that is READY, or if the proxy has stopped: the
 * agent is then left running, since it may hold work that is not saved yet. */
static bool handle_proxy_message(const ch_host *host)
{
    airlock *state = host->state;
    AUTO_MESSAGE(received);
    if (message_receive(state->channel, &received, &(ch_error){0}) <= 0) {
        end_proxy(host, false);
        host->say(host, CH_LEVEL_WARNING,
                  "Airlock's proxy has stopped, so the sandbox has no network; "
                  "start copilot_here again to get it back");
        return false;
    }
    if (received.type == MESSAGE_BLOCKED)
        note_block(state, received.document.root);
    else if (received.type == MESSAGE_REACH)
        answer_reach(host, received.document.root);
    return received.type != MESSAGE_READY;
}

static int on_proxy(const ch_host *host, CH_UNUSED int channel, CH_UNUSED void *data,
                    CH_UNUSED ch_error *err)
{
    (void)handle_proxy_message(host);
    return 0;
}

/* Opens the proxy's gate. If the guest cannot serve DNS there, the gate is opened without that, and
 * programs that follow the proxy variables still work. */
static int open_gate(const ch_host *host, ch_sandbox *sandbox, int *listener, ch_error *err)
{
    ch_gate gate =
        *(const ch_gate *)host->find(host->plan_of(sandbox), ch_gate_kind, CH_ROLE_PROXY);
    ch_error cause;
    if (host->listen(host, sandbox, &gate, listener, &cause) == 0)
        return 0;
    gate.outbound = CH_OUTBOUND_NONE;
    if (host->listen(host, sandbox, &gate, listener, err) < 0)
        return -1;
    host->say(host, CH_LEVEL_WARNING,
              "%s; only programs that follow HTTPS_PROXY can reach Airlock. To fix it, have the "
              "runtime set the sysctl net.ipv4.ip_unprivileged_port_start=0",
              cause.message);
    return 0;
}

/* Tells the proxy to end, and records the blocks that it reports until it does. Returns whether it
 * ended cleanly. */
static bool ask_proxy_to_end(airlock *state, int channel)
{
    int status = shutdown(channel, SHUT_WR) == 0;
    while (status > 0) {
        AUTO_MESSAGE(received);
        status = message_receive(channel, &received, &(ch_error){0});
        if (status > 0 && received.type == MESSAGE_BLOCKED)
            note_block(state, received.document.root);
    }
    return status == 0;
}

static void end_build_proxy(airlock *state)
{
    if (!state->build_proxy)
        return;
    if (!ask_proxy_to_end(state, state->build_channel))
        (void)kill(state->build_proxy, SIGKILL);
    ch_close(&state->build_channel);
    (void)ch_wait(state->build_proxy);
    state->build_proxy = 0;
}

/* Starts the proxy for an image build. It has the run's rules, no secrets, and a CA of its own,
 * which it writes to the folder that the build's sandbox can see. */
static int start_build_proxy(const ch_host *host, const ch_plan *side, ch_error *err)
{
    airlock *state = host->state;
    end_build_proxy(state);
    if (spawn(host, host->place(side), &state->build_proxy, &state->build_channel, err) < 0 ||
        send_setup(host, state->build_channel, NULL, err) < 0)
        return -1;
    return await_ready(state->build_channel, err);
}

int proxy_add_gate(const ch_host *host, ch_sandbox *sandbox, const ch_gate *gate, ch_error *err)
{
    const airlock *state = host->state;
    CH_AUTO_FD int listener = -1;
    if (!state->proxy || !gate->outbound)
        return 0;
    if ((!state->is_set_up && start_build_proxy(host, host->plan_of(sandbox), err) < 0) ||
        host->listen(host, sandbox, gate, &listener, err) < 0)
        return -1;
    int channel = state->is_set_up ? state->channel : state->build_channel;
    return message_send(channel, MESSAGE_LISTEN, NULL, listener, err) < 0 ? -1 : 1;
}

int proxy_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    const airlock *state = host->state;
    if (!state->on)
        return 0;
    CH_AUTO_FD int listener = -1;
    if (open_gate(host, sandbox, &listener, err) < 0)
        return -1;
    end_build_proxy(host->state);
    if (await_ready(state->channel, err) < 0)
        return -1;
    host->watch(host, state->channel, on_proxy, NULL);
    if (message_send(state->channel, MESSAGE_LISTEN, NULL, listener, err) < 0)
        return -1;
    return presets_attach(host, sandbox, err);
}

static void print_block_summary(const ch_host *host)
{
    airlock *state = host->state;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    for (size_t i = 0; i < state->blocked.count; i++)
        ch_strbuf_printf(&text, "\n  %s", i < SUMMARY_LINES ? state->blocked.items[i] : "and more");
    CH_AUTO char *names = ch_list_join(ch_strvec_list(&state->preset_fixes), ",");
    if (*names)
        ch_strbuf_printf(&text, "\nTo allow your package registry, %s with --allow-preset %s",
                         host->request->sandbox ? "restart the sandbox" : "repeat the command",
                         names);
    if (state->fixes.count)
        ch_strbuf_printf(&text, "\nTo allow a host%s: copilot_here --allow-host %s",
                         host->request->sandbox ? ", with no restart" : "",
                         state->fixes.count == 1 ? state->fixes.items[0] : "HOST");
    if (text.length)
        host->say(host, CH_LEVEL_INFO, "Airlock blocked:%s", text.data);
    ch_strvec_free(&state->blocked);
    ch_strvec_free(&state->fixes);
    ch_strvec_free(&state->preset_fixes);
}

int proxy_after_command(const ch_host *host, CH_UNUSED ch_sandbox *sandbox,
                        CH_UNUSED uint32_t running, ch_error *err)
{
    const airlock *state = host->state;
    if (state->proxy && message_send(state->channel, MESSAGE_FORGET, NULL, -1, err) == 0)
        while (handle_proxy_message(host))
            continue;
    print_block_summary(host);
    return 0;
}

int proxy_stop(const ch_host *host, CH_UNUSED const ch_plan *plan, ch_error *err)
{
    airlock *state = host->state;
    end_build_proxy(state);
    if (state->proxy)
        end_proxy(host, ask_proxy_to_end(state, state->channel));
    print_block_summary(host);
    return engine_network_leave(host, err);
}
