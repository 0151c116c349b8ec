/* docker-broker: serves a filtered Engine API to one sandbox. See protocol.h. */
#include "broker.h"
#include "util/confine.h"
#include "util/file.h"
#include "util/path.h"
#include "util/socket.h"
#include "util/text.h"

#include <signal.h>

static void read_view(const cJSON *mounts, struct view *view)
{
    view->mounts = ch_resize(NULL, (size_t)cJSON_GetArraySize(mounts) + 1, sizeof *view->mounts);
    JSON_EACH (mount, mounts)
        view->mounts[view->count++] = (struct view_mount){
            .source = TEXT(mount, "source"),
            .target = TEXT(mount, "target"),
            .access = (ch_access)cJSON_GetNumberValue(MEMBER(mount, "access")),
            .shared = cJSON_IsTrue(MEMBER(mount, "shared")),
            .fd = -1,
        };
}

/* The broker borrows its strings from the setup. */
static int read_setup(struct broker *broker, cJSON **setup, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    int found = ch_read_below(broker->folder, SETUP_FILE, ANSWER_LIMIT, &text, err);
    *setup = cJSON_Parse(ch_strbuf_text(&text));
    if (!*TEXT(*setup, "id"))
        return found < 0 ? -1 : ch_fail(err, "%s holds no valid " SETUP_FILE, broker->folder);
    struct session *session = &broker->session;
    broker->engine = TEXT(*setup, "engine");
    session->id = TEXT(*setup, "id");
    session->socket = cJSON_GetStringValue(MEMBER(*setup, "socket"));
    session->outbound = MEMBER(*setup, "outbound");
    session->network = (ch_network_mode)cJSON_GetNumberValue(MEMBER(*setup, "network"));
    session->sources.copies = TEXT(*setup, "copies");
    session->sources.can_hold_folders = cJSON_IsTrue(MEMBER(*setup, "can_hold_folders"));
    read_view(MEMBER(*setup, "mounts"), &session->view);
    return rules_parse(TEXT(*setup, "rules"), &session->rules, err);
}

/* Opens the mounts' sources before the sandbox runs, and then confines this process to the paths
 * that it needs. */
static int enter_confinement(struct broker *broker, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec readable = {0};
    CH_AUTO_STRVEC ch_strvec writable = {0};
    ch_strvec_push(&writable, broker->folder);
    /* ch_unix_connect() opens these to reach a socket whose path is long. */
    ch_strvec_adopt(&readable, ch_path_parent(broker->engine));
    if (broker->session.outbound)
        ch_strvec_push(&readable, TEXT(broker->session.outbound, "share"));
    for (size_t i = 0; i < broker->session.view.count; i++) {
        struct view_mount *mount = &broker->session.view.mounts[i];
        if (!mount->shared)
            continue;
        mount->fd = open(mount->source, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        ch_strvec_push(mount->access == CH_ACCESS_READ_WRITE ? &writable : &readable,
                       mount->source);
    }
    return ch_confine(&(ch_confinement){ch_strvec_list(&readable), ch_strvec_list(&writable)}, err);
}

/* The socket is open to all, since any user in a container may need it. Its private folder keeps
 * the host's other users away. */
static int listen_for_containers(const char *path, http_relay *relay, ch_error *err)
{
    int fd = ch_unix_listen(path, err);
    if (fd < 0)
        return -1;
    http_relay_listen(relay, fd);
    return chmod(path, 0666) < 0 ? ch_fail_errno(err, "cannot open %s to containers", path) : 0;
}

/* Podman may be what serves Docker's socket, and it needs different checks. So the sandbox is not
 * served until the engine has said which it is. */
static void on_version(int status, cJSON *json, void *data)
{
    struct broker *broker = data;
    CH_AUTO_JSON cJSON *version = json;
    CH_AUTO_FD int gate = ch_take_fd(&broker->gate);
    JSON_EACH (component, MEMBER(version, "Components"))
        broker->session.podman |= strcasestr(TEXT(component, "Name"), "podman") != NULL;
    broker->session.sources.can_hold_folders &= !broker->session.podman;
    if (status == 200 && MEMBER(version, "Version")) {
        http_relay_listen(broker->relay, ch_take_fd(&gate));
        return;
    }
    CH_AUTO char *cause = ch_printable(TEXT(version, "message"), false);
    (void)fprintf(stderr,
                  "copilot_here: the engine does not give its version (%s), so the Docker broker "
                  "serves nothing; check the engine, and start again\n",
                  cause);
}

static void on_gate(int fd, const char *failure, void *data)
{
    struct broker *broker = data;
    broker->gate = fd;
    if (!failure)
        engine_call(broker, "GET", "/version", NULL, on_version, broker);
}

static int serve(struct broker *broker, ch_error *err)
{
    http_relay *relay = broker->relay = http_relay_new(broker->base, &broker_hooks, broker);
    const struct session *session = &broker->session;
    if (ch_make_folders(session->sources.copies, 0700, err) < 0 ||
        (session->socket && listen_for_containers(session->socket, relay, err) < 0) ||
        enter_confinement(broker, err) < 0) {
        http_relay_free(relay);
        return -1;
    }
    broker->log = session->rules.switches.logging || session->rules.switches.monitor ? LOG_FD : -1;
    orders_open(broker);
    orders_send(broker, &(struct order){ORDER_READY}, on_gate, broker);
    while (!broker->ending)
        (void)event_base_loop(broker->base, EVLOOP_ONCE);
    gates_free(broker);
    engine_settle(broker);
    forwardings_free(broker);
    http_relay_free(relay);
    return 0;
}

static int run(struct broker *broker, bool serving, ch_error *err)
{
    CH_AUTO_JSON cJSON *setup = NULL;
    if (read_setup(broker, &setup, err) < 0 || (serving && serve(broker, err) < 0))
        return -1;
    if (serving && !broker->used)
        return 0;
    if (clean_up(broker, err) < 0)
        return ch_fail_within(err, "cannot remove all that the sandbox created");
    CH_AUTO char *used = ch_path_join(broker->folder, USED_FILE);
    return ch_remove_tree(used, err);
}

static void broker_free(struct broker *broker)
{
    sources_close(&broker->session.sources);
    rules_free(&broker->session.rules);
    free(broker->session.view.mounts);
    ch_strvec_free(&broker->started);
    cJSON_Delete(broker->reserved_gateways);
    event_base_free(broker->base);
}

int main(int argc, char **argv)
{
    if (argc != 3 || !has_word("serve clean", argv[1])) {
        (void)fputs("This is a part of copilot_here, which starts it for --dind.\n", stderr);
        return 2;
    }
    (void)signal(SIGPIPE, SIG_IGN);
    CH_CLEANUP(broker_free)
    struct broker broker = {
        .folder = argv[2], .base = event_base_new(), .reserved_gateways = cJSON_CreateObject()};
    ch_error err = {"the engine keeps listing it"};
    if (run(&broker, ch_equal(argv[1], "serve"), &err) == 0)
        return 0;
    CH_AUTO char *message = ch_printable(err.message, false);
    (void)fprintf(stderr, "the Docker broker: %s\n", message);
    return 1;
}
