/* airlock-proxy TRUST-FOLDER: the proxy that all of a sandbox's traffic goes through. It runs until
 * the plugin closes the channel. */
#include "../rules/channel.h"
#include "common/http/http2.h"
#include "proxy.h"
#include "util/confine.h"
#include "util/socket.h"
#include "util/tcp.h"
#include "util/text.h"

#include <signal.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum {
    ADMIN_SECONDS = 2
};

typedef struct program {
    proxy state;
    http_relay *relay;
    char *project;
} program;

/* What getaddrinfo() and OpenSSL must still be able to read once the proxy is confined. */
static const char *const system_paths[] = {"/etc",
                                           "/etc/hosts",
                                           "/etc/resolv.conf",
                                           "/usr",
                                           "/lib",
                                           "/lib64",
                                           "/nix/store",
                                           "/gnu/store",
                                           "/run/systemd/resolve",
                                           "/run/NetworkManager",
                                           "/run/resolvconf",
                                           "/run/netconfig",
                                           "/mnt/wsl",
                                           "/var/lib/ca-certificates",
                                           NULL};

static void answer(int channel, const char *failure)
{
    ch_error ignored; /* the other side has gone, and needs no answer */
    CH_AUTO_JSON cJSON *body = cJSON_CreateObject();
    if (failure)
        cJSON_AddStringToObject(body, "failure", failure);
    (void)message_send(channel, MESSAGE_READY, body, -1, &ignored);
}

static void on_admin(evutil_socket_t listener, CH_UNUSED short what, void *data)
{
    program *self = data;
    ch_error err;
    AUTO_MESSAGE(order);
    CH_AUTO_FD int fd = ch_accept(listener);
    if (fd < 0 || ch_set_blocking(fd, true) < 0)
        return;
    channel_set_timeout(fd, ADMIN_SECONDS);
    if (message_receive(fd, &order, &err) <= 0 ||
        !ch_equal(json_string(order.document.root, "project"), self->project))
        return;
    const cJSON *root = order.document.root;
    if (order.type == MESSAGE_WATCH) {
        watchers_add(&self->state, ch_take_fd(&fd), json_boolean(root, "answers", false));
    } else if (order.type == MESSAGE_DECLINE) {
        watchers_decline(&self->state, json_string(root, "place"));
        answer(fd, NULL);
    } else if (order.type == MESSAGE_ALLOW) {
        int status = rules_read(&self->state.rules, &order.document, root, &err);
        watchers_release(&self->state);
        answer(fd, status < 0 ? err.message : NULL);
    }
}

/* The plugin has shown the blocks so far, so report each one again if it is repeated. */
static void forget_blocks(proxy *state)
{
    ch_strvec_free(&state->reported);
    answer(state->channel, NULL);
}

static char *copy_destination(void *destination, CH_UNUSED int fd)
{
    return ch_copy(destination);
}

static void serve_listener(program *self, int fd, const char *destination)
{
    ch_strvec *kept = &self->state.listener_destinations;
    if (!destination) {
        http_relay_listen(self->relay, fd);
        return;
    }
    ch_strvec_push(kept, destination);
    http_relay_listen_to(self->relay, fd, copy_destination, kept->items[kept->count - 1]);
}

static void on_plugin_message(evutil_socket_t channel, CH_UNUSED short what, void *data)
{
    program *self = data;
    ch_error err;
    AUTO_MESSAGE(order);
    if (message_receive(channel, &order, &err) <= 0)
        event_base_loopbreak(self->state.base);
    else if (order.type == MESSAGE_LISTEN && order.fd >= 0)
        serve_listener(self, ch_take_fd(&order.fd),
                       json_string(order.document.root, "destination"));
    else if (order.type == MESSAGE_FORGET)
        forget_blocks(&self->state);
    else if (order.type == MESSAGE_REACHED)
        proxy_reached(&self->state, ch_take_fd(&order.fd),
                      json_string(order.document.root, "failure"));
}

static int take_setup(program *self, ch_error *err)
{
    proxy *state = &self->state;
    AUTO_MESSAGE(setup);
    if (message_receive(state->channel, &setup, err) <= 0 || setup.type != MESSAGE_SETUP)
        return ch_fail(err, "it was not told its rules");
    const cJSON *root = setup.document.root;
    state->log = ch_take_fd(&setup.fd);
    json_strings(root, "presets", &state->presets);
    state->monitor = json_boolean(root, "monitor", false);
    state->engine_network = json_boolean(root, "engine_network", false);
    self->project = ch_copy(json_string(root, "project"));
    if (rules_read(&state->rules, &setup.document, root, err) < 0 ||
        rules_read(&state->expected, &setup.document, cJSON_GetObjectItem(root, "expected"), err) <
            0)
        return -1;
    return credentials_read(&state->secrets, cJSON_GetObjectItem(root, "secrets"), err);
}

static bool has_tunnel(const rule_set *rules)
{
    EACH_RULE (item, rules)
        if (item->tunnel)
            return true;
    return false;
}

static int drop_privileges(ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec readable = {0};
    const char *folders = ch_getenv(X509_get_default_cert_dir_env());
    ch_strvec_extend(&readable, system_paths);
    ch_strvec_extend(&readable, authority_host_bundles());
    ch_strvec_split(&readable, folders ? folders : X509_get_default_cert_dir(), ":");
    return ch_confine(&(ch_confinement){.readable = ch_strvec_list(&readable), .network = true},
                      err);
}

/* The authority is made first, while the monitor is still preparing the rest of the plan. */
static int start(program *self, const char *folder, ch_error *err)
{
    proxy *state = &self->state;
    if (!(state->base = event_base_new()))
        return ch_fail(err, "libevent cannot start");
    self->relay = http_relay_new(state->base, &proxy_hooks, state);
    http_relay_enable_http2(self->relay);
    if (authority_create(&state->tls.ca, err) < 0 || take_setup(self, err) < 0 ||
        upstream_proxies_read(&state->upstream, err) < 0 ||
        authority_publish(&state->tls.ca, folder, has_tunnel(&state->rules), err) < 0 ||
        !(state->resolver = resolver_new(state->base, err)))
        return -1;
    return drop_privileges(err);
}

static void serve(program *self)
{
    struct event_base *base = self->state.base;
    struct event *events[] = {
        event_new(base, PROXY_CHANNEL_FD, EV_READ | EV_PERSIST, on_plugin_message, self),
        event_new(base, PROXY_ADMIN_FD, EV_READ | EV_PERSIST, on_admin, self),
    };
    for (size_t i = 0; i < CH_COUNT(events); i++)
        (void)event_add(events[i], NULL);
    (void)event_base_dispatch(base);
    for (size_t i = 0; i < CH_COUNT(events); i++)
        event_free(events[i]);
}

static void finish(program *self)
{
    proxy *state = &self->state;
    watchers_free(state);
    proxy_drop_dials(state);
    if (self->relay)
        http_relay_free(self->relay);
    resolver_free(state->resolver);
    tls_contexts_free(&state->tls);
    credentials_free(&state->secrets);
    upstream_proxies_free(&state->upstream);
    rules_free(&state->rules);
    rules_free(&state->expected);
    ch_strvec_free(&state->reported);
    ch_strvec_free(&state->presets);
    ch_strvec_free(&state->listener_destinations);
    free(self->project);
    if (state->base)
        event_base_free(state->base);
}

int main(int argc, char **argv)
{
    if (argc != 2 || *argv[1] != '/') {
        (void)fputs("airlock-proxy is started by copilot_here, and is of no use alone\n", stderr);
        return ch_equal(argv[argc - 1], "--help") ? 0 : 2;
    }
    (void)signal(SIGPIPE, SIG_IGN);
#ifdef __GLIBC__
    /* Queues are freed whenever they are empty; do not hand each one back to the kernel. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 2 << 20);
    mallopt(M_ARENA_MAX, 1);
#endif
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);

    ch_error err;
    program self = {.state = {.channel = PROXY_CHANNEL_FD, .log = -1}};
    TAILQ_INIT(&self.state.reaching);
    int status = start(&self, argv[1], &err);
    answer(self.state.channel, status < 0 ? err.message : NULL);
    if (status == 0)
        serve(&self);
    finish(&self);
    return status < 0;
}
