/* Whether an engine is on another machine, and one SSH connection to it. */
#include "parts.h"

#include "oci_setting.h"
#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/text.h"

#include <ctype.h>
#include <time.h>

enum {
    CONTROL_PATH_LIMIT = 80, /* ssh adds 17 bytes, and a socket's path has about 104 */
    SOCKET_KEEP_SECONDS = 30 * 24 * 60 * 60,
};

const ch_setting engine_settings[] = {
    OCI_RUNTIME_SETTING,
    CH_SETTING(.name = "runtime.files", .type = CH_CHOICE, .fallback = "auto",
               .choices = CH_LIST("auto", "bind", "copy"), .flags = CH_SETTING_NOT_LOCAL,
               .help = "whether an engine binds your files or gets copies; auto copies to one "
                       "on another machine that does not share your folders"),
    {0},
};

static bool is_chosen_connection(const struct engine *engine, const cJSON *connection)
{
    return engine->context ? ch_equal(engine_text(connection, "Name"), engine->context)
                           : engine_flag(connection, "Default");
}

/* Podman's endpoint is known only where CONTAINER_HOST gives it. */
static void look_up_connection(const ch_host *host)
{
    struct engine *engine = host->state;
    bool in_machine = ch_equal(engine->facts.system, "podman-machine");
    if (engine->endpoint || engine->remote.looked_up || !engine->dialect->connections ||
        !(engine->context || (engine->facts.served && !in_machine)))
        return;
    engine->remote.looked_up = true;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_error err;
    if (engine_call(host, engine->dialect->connections, &text, &err) < 0)
        return;
    ENGINE_JSON cJSON *connections = cJSON_Parse(text.data);
    for (const cJSON *item = connections ? connections->child : NULL; item; item = item->next) {
        if (!is_chosen_connection(engine, item))
            continue;
        engine->remote.address = host->keep(host, "%s", engine_text(item, "URI"));
        engine->remote.identity = host->keep(host, "%s", engine_text(item, "Identity"));
        engine->selector = host->keep(host, "CONTAINER_CONNECTION=%s", engine_text(item, "Name"));
    }
}

static const char *address_of(const struct engine *engine)
{
    const char *address = engine->remote.address ? engine->remote.address : engine->endpoint;
    return address ? address : "";
}

/* A loopback address counts as this machine: it leads to an engine in a local virtual machine,
 * which shares the user's home. */
static bool is_on_another_machine(const char *address)
{
    const char *rest = ch_skip_prefix(address, "ssh://");
    if (!rest && !(rest = ch_skip_prefix(address, "tcp://")))
        return false;
    CH_AUTO char *authority = ch_copy_n(rest, strcspn(rest, "/"));
    char *name = strrchr(authority, '@') ? strrchr(authority, '@') + 1 : authority;
    if (ch_skip_prefix(name, "[::1]"))
        return false;
    name[strcspn(name, ":")] = '\0';
    return *name && !ch_equal_any_case(name, "localhost") && !ch_equal(name, "0.0.0.0") &&
           !(ch_skip_prefix(name, "127.") && !name[strspn(name, "0123456789.")]);
}

bool engine_needs_copies(const ch_host *host)
{
    struct engine *engine = host->state;
    const char *files = ch_setting_text(host, "runtime.files");
    bool looked_up = engine->remote.looked_up;
    look_up_connection(host);
    if (!looked_up && engine->remote.address)
        engine_share_connection(host);
    if (!ch_equal(files, "auto"))
        return ch_equal(files, "copy");
    if (!is_on_another_machine(address_of(engine)))
        return false;
    if (!engine->remote.probed)
        engine->remote.shares_folders = engine_shares_our_folders(host);
    engine->remote.probed = true;
    return !engine->remote.shares_folders;
}

/* ssh leaves a forwarded socket behind. */
static void remove_old_sockets(const char *folder)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error ignored;
    (void)ch_list_folder(folder, &names, &ignored);
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_format("%s/%s", folder, name);
        struct stat status;
        if (lstat(path, &status) == 0 && time(NULL) - status.st_mtime > SOCKET_KEEP_SECONDS)
            (void)unlink(path);
    }
}

/* Each run has a connection of its own, since a server allows only ten sessions on one. */
static char *new_control_path(const ch_host *host)
{
    ch_error ignored;
    CH_AUTO char *folder = ch_format("%s/ssh", host->paths->state);
    CH_AUTO char *name = ch_random_hex(8);
    CH_AUTO char *path = ch_format("%s/%s", folder, name);
    if (strlen(path) > CONTROL_PATH_LIMIT || strpbrk(path, "%:$") ||
        ch_make_folders(folder, 0700, &ignored) < 0)
        return NULL;
    remove_old_sockets(folder);
    return CH_TAKE(path);
}

/* The scripts in libexec/over-ssh take their settings from the environment. */
void engine_share_connection(const ch_host *host)
{
    struct engine *engine = host->state;
    look_up_connection(host);
    const char *address = address_of(engine);
    const char *rest = ch_skip_prefix(address, "ssh://");
    if (!rest || !is_on_another_machine(address) || (host->request && host->request->dry_run))
        return;
    CH_AUTO char *ssh = ch_find_program("ssh");
    CH_AUTO char *control = new_control_path(host);
    if (!ssh || !control)
        return;
    CH_AUTO char *variable = ch_format("COPILOT_HERE_SSH_%s", engine->dialect->name);
    for (char *at = variable; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    setenv(variable, engine->cli[0], true);
    setenv("COPILOT_HERE_SSH", ssh, true);
    setenv("COPILOT_HERE_SSH_CONTROL", control, true);
    engine->cli[0] =
        host->keep(host, "%s/over-ssh/%s", host->paths->libexec, engine->dialect->name);
    if (!engine->dialect->connections)
        return;
    const char *path = rest + strcspn(rest, "/");
    const char *key =
        engine->remote.identity ? engine->remote.identity : getenv("CONTAINER_SSHKEY");
    CH_AUTO char *server = ch_copy_n(address, (size_t)(path - address));
    CH_AUTO char *service = ch_copy_n(path, strcspn(path, "?"));
    setenv("COPILOT_HERE_SSH_SERVER", server, true);
    setenv("COPILOT_HERE_SSH_SERVICE", service, true);
    setenv("COPILOT_HERE_SSH_KEY", key ? key : "", true);
}
