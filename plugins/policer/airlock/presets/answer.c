/* Turns what a package manager said into rules, settings for the sandbox, and credentials. */
#include "../airlock.h"
#include "../rules/address.h"

#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"
#include "util/url_parts.h"

enum {
    REGISTRY_LIMIT = 200
};

typedef struct answer_state {
    const ch_host *host;
    ch_plan *plan;
    const preset *item;
    const char *origin;
    /* The project's image answered, so only public hosts are taken, and no credential or probe. */
    bool from_project;
    size_t registry_count;
    url registry;       /* the last one; its host is NULL before the first */
    const char *scheme; /* of its credential: "Basic ", "Bearer " or "" */
    char *token;        /* or NULL */
    char *password;     /* that the token encodes, or NULL */
    ch_strbuf settings;
} answer_state;

static void forget_registry(answer_state *self)
{
    url_free(&self->registry);
    self->registry = (url){0};
    free(CH_TAKE(self->token));
    free(CH_TAKE(self->password));
}

static void answer_state_free(answer_state *self)
{
    forget_registry(self);
    ch_strbuf_free(&self->settings);
}

/* A copy with no USER:PASSWORD@ in any URL. `login`, unless it is NULL, gets the first of those. */
static char *without_logins(const char *text, char **login)
{
    ch_strbuf clean = {0};
    for (const char *scheme; (scheme = strstr(text, "://"));) {
        const char *authority = scheme + strlen("://");
        ch_strbuf_add(&clean, text, (size_t)(authority - text));
        text = authority;
        for (const char *at = authority; *at && !strchr("/ ", *at); at++)
            text = *at == '@' ? at + 1 : text;
        if (text != authority && login && !*login)
            *login = ch_percent_decode(authority, (size_t)(text - 1 - authority));
    }
    ch_strbuf_puts(&clean, text);
    return ch_strbuf_take(&clean);
}

static char *encode_base64(const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t length = strlen(text);
    char *encoded = ch_alloc(length / 3 * 4 + 5), *to = encoded;
    for (size_t i = 0; i < length; i += 3) {
        uint32_t group = 0;
        for (size_t byte = 0; byte < 3; byte++)
            group = group << 8 | (i + byte < length ? (uint8_t)text[i + byte] : 0);
        for (size_t digit = 0; digit < 4; digit++)
            *to++ = (char)(i + digit <= length ? digits[group >> (18 - 6 * digit) & 63] : '=');
    }
    return encoded;
}

/* The path, without a final slash. */
static char *folder_of(const url *place)
{
    char *path = ch_copy(place->path.sent);
    for (size_t length = strlen(path); length && path[length - 1] == '/';)
        path[--length] = '\0';
    return path;
}

static void add_secret(const answer_state *self, const url *place, const char *value,
                       const char *scheme)
{
    airlock *state = self->host->state;
    CH_AUTO char *authority = url_authority(place, true), *folder = folder_of(place);
    CH_AUTO char *where = ch_format("%s%s/*", authority, folder);
    CH_AUTO char *placeholder = ch_random_hex(strlen(value) < 256 ? strlen(value) : 256);
    cJSON *secret = cJSON_CreateObject();
    cJSON_AddStringToObject(secret, "placeholder", placeholder);
    cJSON_AddStringToObject(secret, "value", value);
    cJSON_AddStringToObject(secret, "header", "Authorization");
    CH_AUTO char *header = scheme ? ch_format("%s%s", scheme, value) : ch_copy("");
    cJSON_AddStringToObject(secret, "for_fetching", header);
    json_set(secret, "hosts", json_from_list(CH_LIST(where)));
    cJSON_AddItemToArray(state->presets.credentials, secret);
}

/* Has the proxy add the registry's credential to each fetch from `place`. The plain password is
 * listed too, so that it is removed from responses, unless it is so short that it could occur in
 * any package. */
static void use_credential_at(const answer_state *self, const url *place)
{
    enum {
        SHORTEST_SEARCHED = 16
    };
    if (!self->token)
        return;
    add_secret(self, place, self->token, self->scheme);
    if (self->password && strlen(self->password) >= SHORTEST_SEARCHED)
        add_secret(self, place, self->password, NULL);
}

static bool is_fit_for_header(const char *text)
{
    while (*text >= ' ' && *text < 0x7f)
        text++;
    return !*text;
}

/* The first credential of a registry counts. */
static void take_credential(answer_state *self, const char *text)
{
    const char *space = strchr(text, ' ');
    if (self->from_project || !self->registry.host || self->token || !space || !space[1])
        return;
    const char *value = space + 1, *colon = strchr(value, ':');
    bool pair = ch_skip_prefix(text, "password ");
    if (!self->registry.secure || !(pair || is_fit_for_header(value))) {
        self->host->say(self->host, CH_LEVEL_WARNING, "%s: the credential for %s is not used: %s",
                        self->origin, self->registry.host,
                        self->registry.secure ? "it has a character that no header can carry"
                                              : "Airlock sends secrets only over HTTPS");
        return;
    }
    CH_AUTO char *login = ch_format("%s%s", value, colon ? "" : ":");
    self->token = pair ? encode_base64(login) : ch_copy(value);
    self->password = pair ? ch_copy(colon && colon[1] ? colon + 1 : value) : NULL;
    self->scheme = ch_skip_prefix(text, "raw ")      ? ""
                   : ch_skip_prefix(text, "Bearer ") ? "Bearer "
                                                     : "Basic ";
    use_credential_at(self, &self->registry);
}

/* For a registry on the host's loopback. The sandbox has a loopback of its own, so the same port
 * there becomes a gate to the proxy. */
static int add_loopback_gate(const answer_state *self, const url *place, ch_error *err)
{
    CH_EACH (ch_gate, gate, self->host, self->plan)
        if (gate->port == place->port)
            return 0;
    CH_AUTO char *authority = url_authority(place, true);
    return CH_ADD(self->host, self->plan, err, ch_gate, .entry.flags = CH_ENTRY_CLAIMED,
                  .entry.role = ROLE_REGISTRY, .entry.origin = self->origin, .port = place->port,
                  .destinations = CH_LIST(authority));
}

static bool is_loopback(const url *place)
{
    return ch_list_has(CH_LIST("localhost", "127.0.0.1"), place->host);
}

static int allow_fetching(const answer_state *self, const url *place, ch_error *err)
{
    airlock *state = self->host->state;
    CH_AUTO char *folder = folder_of(place), *below = ch_format("%s/*", folder);
    CH_AUTO char *port = ch_format("%u", place->port);
    ch_rule wanted = {CH_ENTRY(ch_rule),
                      .entry.origin = self->origin,
                      .entry.layer = CH_LAYER_FLAG,
                      .host = place->host,
                      .paths = CH_LIST(below, *folder ? folder : NULL),
                      .methods = CH_LIST("GET", "HEAD"),
                      .ports = CH_LIST(port),
                      .insecure = !place->secure};
    if (rules_add(&state->rules, &wanted, err) < 0 ||
        self->host->add(self->host, self->plan, &wanted.entry, err) < 0)
        return -1;
    return is_loopback(place) ? add_loopback_gate(self, place, err) : 0;
}

/* Other kinds of registry, such as a folder, need no rule. */
static int take_registry(answer_state *self, const char *text, ch_error *err)
{
    CH_AUTO char *login = NULL, *address = without_logins(text, &login);
    forget_registry(self);
    if (!ch_skip_prefix(address, "http://") && !ch_skip_prefix(address, "https://"))
        return 0;
    const char *fault = url_parse(address, false, &self->registry);
    if (fault)
        return ch_fail(err, "its client names the registry %.300s, but %s", address, fault);
    if (self->from_project && host_classify(self->registry.host) != ADDRESS_PUBLIC) {
        CH_AUTO char *argument = rule_argument(&self->registry);
        self->host->say(
            self->host, CH_LEVEL_WARNING,
            "%s: the project's image names a registry on this machine or a private "
            "network, which is not allowed. If you trust it: copilot_here --allow-host %s",
            self->origin, argument);
        return 0;
    }
    if (++self->registry_count > REGISTRY_LIMIT)
        return ch_fail(err, "its client names more registries than the limit of %d",
                       REGISTRY_LIMIT);
    CH_AUTO char *credential = login ? ch_format("password %s", login) : NULL;
    if (credential)
        take_credential(self, credential);
    return allow_fetching(self, &self->registry, err);
}

static int take_download_place(const answer_state *self, const char *prefix, ch_error *err)
{
    AUTO_URL url place = {0};
    const url *registry = &self->registry;
    if (url_parse(prefix, false, &place) || strpbrk(place.path.sent, "*{"))
        return 0;
    bool same = ch_equal(place.host, registry->host) && place.port == registry->port;
    CH_AUTO char *own = folder_of(registry), *found = folder_of(&place);
    if (same && (!*own || ch_path_below(found, own)))
        return 0;
    /* A remote registry must not be able to add a rule for an address on this machine. */
    if (!same && host_classify(place.host) == ADDRESS_LOCAL && !is_loopback(registry))
        return 0;
    if (same)
        use_credential_at(self, &place);
    return allow_fetching(self, &place, err);
}

static int take_probe(const answer_state *self, const char *text, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec prefixes = {0};
    CH_AUTO char *words = without_logins(text, NULL);
    CH_AUTO char *header = self->token ? ch_format("%s%s", self->scheme, self->token) : NULL;
    if (self->registry.host && !self->from_project)
        preset_probe(self->host, words, header, &prefixes);
    CH_EACH_STRING (prefix, ch_strvec_list(&prefixes))
        if (take_download_place(self, prefix, err) < 0)
            return -1;
    return 0;
}

static int take_variable(const answer_state *self, const char *text, ch_error *err)
{
    CH_AUTO char *name = without_logins(text, NULL);
    char *value = strchr(name, '=');
    if (!value)
        return 0;
    *value++ = '\0';
    return CH_ADD(self->host, self->plan, err, ch_variable, .entry.origin = self->origin,
                  .name = name, .value = value);
}

static int take_line(answer_state *self, const char *line, ch_error *err)
{
    const char *rest;
    if ((rest = ch_skip_prefix(line, "registry ")))
        return take_registry(self, rest, err);
    if ((rest = ch_skip_prefix(line, "probe ")))
        return take_probe(self, rest, err);
    if ((rest = ch_skip_prefix(line, "variable ")))
        return take_variable(self, rest, err);
    if ((rest = ch_skip_prefix(line, "credential ")))
        take_credential(self, rest);
    CH_AUTO char *clean = ch_skip_prefix(line, "line ") ? without_logins(line, NULL) : NULL;
    if (clean)
        ch_strbuf_printf(&self->settings, "%s\n", clean + strlen("line "));
    return 0;
}

static int take_answer(answer_state *self, const ch_strbuf *answer, bool from_project,
                       ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec lines = {0};
    ch_strvec_split(&lines, ch_strbuf_text(answer), "\n");
    forget_registry(self);
    self->from_project = from_project;
    CH_EACH_STRING (line, ch_strvec_list(&lines))
        if (take_line(self, line, err) < 0)
            return -1;
    return 0;
}

/* The settings file is mounted and not written into the home, so a named sandbox's own file is not
 * overwritten. If the user has mounted something there, it is left alone. */
static int mount_settings(const answer_state *self, ch_error *err)
{
    const ch_host *host = self->host;
    const char *folder = host->place(self->plan)->folder;
    if (!self->item->settings_inside || !self->settings.length || !ch_is_folder(folder))
        return 0;
    CH_AUTO char *target = ch_path_expand(self->item->settings_inside, "/", CH_SANDBOX_HOME);
    CH_AUTO char *source = ch_format("%s/preset-%s", folder, self->item->name);
    const ch_mount *holder = ch_mount_holding(host, self->plan, target);
    if (holder && !ch_equal(holder->entry.role, CH_ROLE_HOME))
        return 0;
    if (ch_write_file(source, self->settings.data, 0644, false, err) < 0)
        return -1;
    return CH_ADD(host, self->plan, err, ch_mount, .entry.role = CH_ROLE_LAUNCHER,
                  .entry.origin = self->origin, .source = source, .target = target);
}

int preset_apply(const ch_host *host, ch_plan *plan, const preset *item,
                 const preset_answers *answers, ch_error *err)
{
    CH_CLEANUP(answer_state_free)
    answer_state self = {host, plan, item, host->keep(host, "the preset %s", item->name)};
    if (take_answer(&self, &answers->from_user, false, err) < 0 ||
        take_answer(&self, &answers->from_project, true, err) < 0)
        return -1;
    if (!self.registry_count)
        return ch_fail(err, "its client names no registry that it reaches by HTTP");
    return mount_settings(&self, err);
}
