/* Removes credentials from an MCP server's settings. A value counts as one if its name suggests
 * that, if it looks random, or if it is a URL with a user name or a secret in its query. */
#include "common/agent/mcp.h"

#include "util/text.h"

#include <ctype.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum {
    RANDOM_LENGTH = 20 /* a word this long that has a digit is taken for a key */
};

struct scrubber {
    cJSON *server;
    const char *reference;
    ch_strvec *variables;
};

static bool names_a_secret(const char *name)
{
    CH_AUTO char *lower = ch_lower(ch_format("_%s_", name));
    CH_EACH_STRING (part, CH_LIST("key", "token", "secret", "pass", "auth", "credential", "cookie",
                                  "_pat_", "_pwd_"))
        if (strstr(lower, part))
            return true;
    return false;
}

static bool looks_random(const char *value)
{
    while (*(value += strcspn(value, NAME_CHARACTERS))) {
        size_t length = strspn(value, NAME_CHARACTERS);
        if (length >= RANDOM_LENGTH && strcspn(value, "0123456789") < length)
            return true;
        value += length;
    }
    return false;
}

static bool looks_secret(const char *value)
{
    const char *url = strstr(value, "://"), *query = url ? strchr(url, '?') : NULL;
    if (url && (url[3 + strcspn(url + 3, "@/")] == '@' || (query && names_a_secret(query))))
        return true;
    return value[0] != '/' && looks_random(value);
}

static void add_needed_variable(const struct scrubber *scrubber, const char *name)
{
    if (name && *name && !ch_list_has(ch_strvec_list(scrubber->variables), name))
        ch_strvec_push(scrubber->variables, name);
}

/* Notes each variable that the value refers to, and says whether there is one. */
static bool refers_to_variable(const struct scrubber *scrubber, const char *value)
{
    const char *bare = value[0] == '$' ? value + 1 : ch_skip_prefix(value, "Bearer $");
    bool found = bare && isupper((unsigned char)*bare) && !bare[strspn(bare, NAME_CHARACTERS)];
    if (found)
        add_needed_variable(scrubber, bare);
    CH_EACH_STRING (opening, CH_LIST("${", "{env:")) {
        for (const char *at = value; (at = strstr(at, opening)); found = true) {
            at += strlen(opening);
            CH_AUTO char *name = ch_copy_n(at, strspn(at, NAME_CHARACTERS));
            if (at[strlen(name)] == '}') /* ${NAME:-default} works without the variable */
                add_needed_variable(scrubber, name);
        }
    }
    return found;
}

static char *variable_for(const struct scrubber *scrubber, const char *what)
{
    char *name = ch_format("MCP_%s_%s", scrubber->server->string, what + strspn(what, "-"));
    for (char *at = name; *at; at++)
        *at = (char)(isalnum((unsigned char)*at) ? toupper((unsigned char)*at) : '_');
    return name;
}

/* Keeps the first `kept` bytes of the string, and replaces the rest with a reference to
 * `variable`. */
static void replace(const struct scrubber *scrubber, cJSON *item, size_t kept, const char *variable)
{
    const char *reference = scrubber->reference ? scrubber->reference : "${{}}";
    const char *slot = strstr(reference, "{}");
    slot = slot ? slot : reference + strlen(reference);
    CH_AUTO char *text =
        ch_format("%.*s%.*s%s%s", (int)kept, item->valuestring, (int)(slot - reference), reference,
                  variable, *slot ? slot + 2 : "");
    cJSON_SetValuestring(item, text);
    add_needed_variable(scrubber, variable);
}

/* Codex's format: lists the variable in "env_vars", or for a header in "env_http_headers". */
static void name_in_member(const struct scrubber *scrubber, bool header, const char *name,
                           const char *variable)
{
    const char *member = header ? "env_http_headers" : "env_vars";
    cJSON *names = cJSON_GetObjectItem(scrubber->server, member);
    if (!names)
        names =
            (header ? cJSON_AddObjectToObject : cJSON_AddArrayToObject)(scrubber->server, member);
    if (header)
        cJSON_AddStringToObject(names, name, variable);
    else
        cJSON_AddItemToArray(names, cJSON_CreateString(variable));
}

static bool is_secret(const struct scrubber *scrubber, const char *name, const cJSON *item)
{
    const char *value = cJSON_GetStringValue(item);
    return value && *value && !refers_to_variable(scrubber, value) &&
           ((name && names_a_secret(name)) || looks_secret(value));
}

static void scrub_map(const struct scrubber *scrubber, cJSON *map, bool headers)
{
    for (cJSON *item = cJSON_IsObject(map) ? map->child : NULL, *next; item; item = next) {
        next = item->next;
        if (!is_secret(scrubber, item->string, item))
            continue;
        CH_AUTO char *variable =
            headers ? variable_for(scrubber, item->string) : ch_copy(item->string);
        if (scrubber->reference) {
            bool bearer = headers && ch_skip_prefix(item->valuestring, "Bearer ");
            replace(scrubber, item, bearer ? strlen("Bearer ") : 0, variable);
            continue;
        }
        name_in_member(scrubber, headers, item->string, variable);
        cJSON_Delete(cJSON_DetachItemViaPointer(map, item));
    }
}

/* Scrubs a list of arguments. A value's name is the flag before it (--token VALUE), or the start of
 * the same word (TOKEN=VALUE, Authorization:VALUE). */
static void scrub_words(const struct scrubber *scrubber, cJSON *words)
{
    CH_AUTO char *flag = NULL;
    size_t index = 0;
    for (cJSON *item = cJSON_IsArray(words) ? words->child : NULL; item;
         item = item->next, index++) {
        const char *word = cJSON_IsString(item) ? item->valuestring : "";
        size_t length = strspn(word, NAME_CHARACTERS "-");
        bool named = word[length] == '=' || (word[length] == ':' && word[length + 1] != '/');
        CH_AUTO char *name = named ? ch_copy_n(word, length) : CH_TAKE(flag);
        free(flag);
        flag = word[0] == '-' && !named ? ch_copy(word) : NULL;
        if (flag || !is_secret(scrubber, name, item))
            continue;
        CH_AUTO char *place = ch_format("argument_%zu", index + 1);
        CH_AUTO char *variable = variable_for(scrubber, place);
        replace(scrubber, item, named && !looks_random(name) ? length + 1 : 0, variable);
    }
}

static void scrub_member(const struct scrubber *scrubber, cJSON *item)
{
    const char *name = item->string;
    if (ch_list_has(CH_LIST("env_vars", "env_http_headers", "bearer_token_env_var"), name))
        return;
    if (cJSON_IsObject(item)) {
        scrub_map(scrubber, item, !ch_equal(name, "env") && !ch_equal(name, "environment"));
    } else if (ch_equal(name, "args") || ch_equal(name, "command")) {
        scrub_words(scrubber, item);
    } else if (is_secret(scrubber, ch_has_suffix(name, "Type") ? NULL : name, item)) {
        CH_AUTO char *variable = variable_for(scrubber, name);
        replace(scrubber, item, 0, variable);
    }
}

void mcp_scrub(cJSON *server, const char *reference, ch_strvec *variables)
{
    const struct scrubber scrubber = {server, reference, variables};
    for (cJSON *item = server->child; item; item = item->next)
        scrub_member(&scrubber, item);
    add_needed_variable(&scrubber,
                        cJSON_GetStringValue(cJSON_GetObjectItem(server, "bearer_token_env_var")));
    CH_EACH_STRING (member, CH_LIST("env_vars", "env_http_headers")) {
        const cJSON *names = cJSON_GetObjectItem(server, member);
        for (const cJSON *name = names ? names->child : NULL; name; name = name->next)
            add_needed_variable(&scrubber, cJSON_GetStringValue(name));
    }
}
