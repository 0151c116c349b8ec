/* The user's own secrets, and the placeholders that stand for all secrets in the sandbox. */
#include "airlock.h"

#include "util/digest.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/text.h"

enum {
    LEAST_RANDOM = 24,
    MOST_RANDOM = 256,
    SALT_LENGTH = 64,
};

/* A placeholder keeps these prefixes, since clients check how a token starts before they send it.
 * No other part of a secret is safe to show. */
static const char *const prefixes[] = {
    "github_pat_",   "ghp_",    "gho_",     "ghu_",      "ghs_", "ghr_", "sk-ant-api03-",
    "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-or-v1-", "sk-",  "AIza", "npm_",
    "glpat-",        "pypi-",   "hf_",      "at-",       NULL};

int secrets_check_host(CH_UNUSED const ch_host *host, const char *value, ch_error *err)
{
    AUTO_URL url place = {0};
    CH_AUTO char *text = ch_format("https://%s", value);
    const char *fault = url_parse(text, true, &place);
    if (fault || ch_equal(place.host, "*"))
        return ch_fail(err, "\"%s\" is not a host such as feed.example.com or *.example.com",
                       value);
    return 0;
}

int secrets_check_header(CH_UNUSED const ch_host *host, const char *value, ch_error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
    if (!*value || value[strspn(value, allowed)] || ch_equal_any_case(value, "Host"))
        return ch_fail(err, "\"%s\" is not the name of a header, such as Authorization", value);
    return 0;
}

static const char *secret_setting(const ch_host *host, const char *name, const char *key,
                                  const char *fallback)
{
    CH_AUTO char *setting = ch_format("secret %s.%s", name, key);
    const char *text = ch_setting_text(host, setting);
    return text ? text : fallback;
}

static char *section_name(const ch_value *value)
{
    const char *name = strchr(value->name, ' ') + 1;
    return ch_copy_n(name, (size_t)(strrchr(name, '.') - name));
}

static int add_secret(const ch_host *host, ch_plan *plan, const ch_value *first, ch_error *err)
{
    CH_AUTO char *name = section_name(first);
    const char *source = secret_setting(host, name, "from", name), *value = ch_getenv(source);
    if (!value) {
        host->say(host, CH_LEVEL_WARNING, "%s: %s is not set, so the sandbox gets no secret %s",
                  first->origin, source, name);
        return 0;
    }
    CH_AUTO_STRVEC ch_strvec hosts = {0};
    CH_EACH_VALUE (place, host, first->name)
        ch_strvec_push(&hosts, place->text);
    return CH_ADD(host, plan, err, ch_secret, CH_FROM(first), .name = name, .value = value,
                  .hosts = ch_strvec_list(&hosts),
                  .header = secret_setting(host, name, "header", "Authorization"));
}

int secrets_contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_EACH_STRING (setting, CH_LIST("secret *.from", "secret *.header")) {
        CH_EACH_VALUE (value, host, setting) {
            CH_AUTO char *name = section_name(value);
            if (!secret_setting(host, name, "host", NULL))
                return ch_fail(err, "%s: [secret %s] needs a host to be sent to", value->origin,
                               name);
        }
    }
    CH_EACH_VALUE (value, host, "secret *.host")
        if (host->next_value(host, value->name, NULL) == value &&
            add_secret(host, plan, value, err) < 0)
            return -1;
    return 0;
}

static const char *known_placeholder(const cJSON *secrets, const char *value)
{
    JSON_EACH (secret, secrets)
        if (ch_equal(json_string(secret, "value"), value))
            return json_string(secret, "placeholder");
    return NULL;
}

/* Returns the user's random salt, without which a placeholder could be used to test guesses of its
 * secret. If the salt cannot be saved, the only harm is that placeholders change from run to
 * run. */
static char *read_salt(const ch_host *host)
{
    CH_AUTO char *path = ch_format("%s/placeholder-salt.1", host->paths->state);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (ch_read_file(path, SALT_LENGTH, &text, &(ch_error){0}) > 0 && text.length == SALT_LENGTH)
        return ch_strbuf_take(&text);
    char *salt = ch_random_hex(SALT_LENGTH);
    (void)ch_write_file(path, salt, 0600, false, &(ch_error){0});
    return salt;
}

/* A secret gets the same placeholder in every run, since Claude Code asks the user about each key
 * that it has not seen. */
static char *new_placeholder(const ch_host *host, const char *value)
{
    const char *const *prefix = prefixes;
    while (*prefix && !ch_skip_prefix(value, *prefix))
        prefix++;
    size_t rest = strlen(value) - (*prefix ? strlen(*prefix) : 0);
    size_t length = rest < LEAST_RANDOM ? LEAST_RANDOM : rest > MOST_RANDOM ? MOST_RANDOM : rest;
    CH_AUTO char *salt = read_salt(host);
    CH_AUTO_STRBUF ch_strbuf digits = {0};
    while (digits.length < length) {
        CH_AUTO char *input = ch_format("%s %zu %s", salt, digits.length, value);
        CH_AUTO char *digest = ch_digest(input, strlen(input));
        ch_strbuf_puts(&digits, digest);
    }
    return ch_format("%s%.*s", *prefix ? *prefix : "", (int)length, digits.data);
}

static int hide_secret(const ch_host *host, ch_plan *plan, const ch_secret *secret, ch_error *err)
{
    const airlock *state = host->state;
    for (const unsigned char *at = (const unsigned char *)secret->value; *at; at++)
        if (*at < ' ' || *at >= 0x7f)
            return ch_fail(err,
                           "the secret %s holds a line break or another character that no "
                           "header can carry",
                           secret->name);
    const char *known = known_placeholder(state->secrets, secret->value);
    CH_AUTO char *placeholder = known ? ch_copy(known) : new_placeholder(host, secret->value);
    cJSON *item = cJSON_CreateObject();
    cJSON_AddStringToObject(item, "placeholder", placeholder);
    cJSON_AddStringToObject(item, "value", secret->value);
    cJSON_AddStringToObject(item, "header", secret->header ? secret->header : "Authorization");
    json_set(item, "hosts", json_from_list(secret->hosts));
    json_set(item, "git_hosts", json_from_list(secret->git_hosts));
    cJSON_AddItemToArray(state->secrets, item);
    return CH_ADD(host, plan, err, ch_variable, .entry.layer = secret->entry.layer,
                  .entry.origin = secret->entry.origin, .name = secret->name, .value = placeholder);
}

int secrets_hide(const ch_host *host, ch_plan *plan, ch_error *err)
{
    airlock *state = host->state;
    state->secrets = cJSON_CreateArray();
    CH_EACH (ch_secret, secret, host, plan) {
        host->claim(plan, &secret->entry);
        if (secret->value && *secret->value && hide_secret(host, plan, secret, err) < 0)
            return -1;
    }
    /* A secret that the user also passed as a variable, as with --env GH_TOKEN, is replaced too. */
    CH_EACH (ch_variable, variable, host, plan) {
        ch_variable hidden = *variable;
        hidden.value = known_placeholder(state->secrets, variable->value);
        if (hidden.value && variable->sensitive &&
            host->replace(host, plan, &variable->entry, &hidden.entry, err) < 0)
            return -1;
    }
    /* A preset's credential has no variable: the proxy adds it by itself. */
    JSON_EACH (credential, state->presets.credentials)
        cJSON_AddItemToArray(state->secrets, cJSON_Duplicate(credential, true));
    return 0;
}
