#include "credentials.h"

#include "util/text.h"

#include <openssl/evp.h>
#include <strings.h>

/* With one of these, a sandbox could act on an allowed host as somebody else, and so carry data
 * to that account. */
static const char *const credential_headers[] = {
    "Authorization", "Cookie", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", "Private-Token", NULL};
static const char *const credential_parameters[] = {"access_token", "api_key", "client_secret",
                                                    "private_token", NULL};

/* Each place is "host", "host:port" or either with a path. Without a port it is any. */
static int read_places(rule_set *places, const cJSON *array, ch_error *err)
{
    JSON_EACH (item, array) {
        CH_AUTO char *text = ch_format("https://%s", cJSON_GetStringValue(item));
        const char *given = text + strlen("https://"), *path = strchr(given, '/');
        AUTO_URL url place = {0};
        const char *fault = url_parse(text, true, &place);
        if (fault)
            return ch_fail(err, "a secret cannot be sent to \"%s\": %s", given, fault);
        const char *bracket = strchr(given, ']'), *colon = strchr(bracket ? bracket : given, ':');
        CH_AUTO char *port = colon && (!path || colon < path) ? ch_format("%u", place.port) : NULL;
        ch_rule entry = {
            .host = place.host, .paths = CH_LIST(path ? path : "/*"), .ports = CH_LIST(port)};
        if (rules_add(places, &entry, err) < 0)
            return -1;
    }
    return 0;
}

int credentials_read(credentials *secrets, const cJSON *array, ch_error *err)
{
    JSON_EACH (item, array) {
        secrets->items = ch_resize(secrets->items, secrets->count + 1, sizeof(credential));
        credential *secret = &secrets->items[secrets->count++];
        *secret =
            (credential){ch_copy(json_string(item, "placeholder")),
                         ch_copy(json_string(item, "value")), ch_copy(json_string(item, "header"))};
        secret->for_fetching = ch_copy(json_string(item, "for_fetching"));
        if (read_places(&secret->places, cJSON_GetObjectItem(item, "hosts"), err) < 0 ||
            read_places(&secret->basic_places, cJSON_GetObjectItem(item, "git_hosts"), err) < 0)
            return -1;
    }
    return 0;
}

static bool has_host(const rule_set *places, const url *target)
{
    EACH_RULE (place, places)
        if (host_matches(place->host, target->host))
            return true;
    return false;
}

static bool has_place(const rule_set *places, const url *target)
{
    EACH_RULE (place, places)
        if (host_matches(place->host, target->host) &&
            (!place->ports.count || strtol(place->ports.items[0], NULL, 10) == target->port) &&
            path_matches(place->patterns, &target->path, false))
            return true;
    return false;
}

/* These two give the header's new value, or NULL if it does not carry the placeholder. */

static char *swap_token(const credential *secret, const char *header)
{
    size_t scheme = strspn(header, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-");
    if (ch_equal(header, secret->placeholder))
        return ch_copy(secret->value);
    if (header[scheme] != ' ' ||
        !ch_equal(header + scheme + strspn(header + scheme, " "), secret->placeholder))
        return NULL;
    return ch_format("%.*s %s", (int)scheme, header, secret->value);
}

char *credentials_basic(const char *pair)
{
    size_t length = strlen(pair);
    CH_AUTO unsigned char *encoded = ch_alloc(length * 2 + 8);
    EVP_EncodeBlock(encoded, (const unsigned char *)pair, (int)length);
    return ch_format("Basic %s", encoded);
}

static char *swap_basic(const credential *secret, const char *header)
{
    if (strncasecmp(header, "Basic ", 6) != 0)
        return NULL;
    size_t length = strlen(header + 6);
    CH_AUTO char *user = ch_alloc(length + 4);
    if (EVP_DecodeBlock((unsigned char *)user, (const unsigned char *)header + 6, (int)length) < 0)
        return NULL;
    char *password = strchr(user, ':');
    if (!password)
        return NULL;
    *password++ = '\0';
    CH_AUTO char *pair = NULL;
    /* A server might take the user name for the credential, so it must not be a GitHub token that
     * the sandbox brought itself. */
    if (ch_equal(password, secret->placeholder) && !ch_skip_prefix(user, "github_pat_") &&
        !(ch_skip_prefix(user, "gh") && user[2] && user[3] == '_'))
        pair = ch_format("%s:%s", user, secret->value);
    else if (ch_equal(user, secret->placeholder))
        pair = ch_format("%s:", secret->value);
    return pair ? credentials_basic(pair) : NULL;
}

static void collect_swaps(const credential *secret, const url *target, const http_message *request,
                          http_message *swapped)
{
    bool placed = has_place(&secret->places, target);
    if (placed && secret->for_fetching && *secret->for_fetching &&
        ch_list_has(CH_LIST("GET", "HEAD"), request->method))
        http_set_header(swapped, secret->header, secret->for_fetching);
    /* A preset's placeholder is never swapped for the secret. The sandbox can learn it from a
     * response that echoes the header, and could then use it to publish packages. */
    if (secret->for_fetching)
        return;
    const char *given = http_header_value(request, secret->header);
    CH_AUTO char *token = placed && given ? swap_token(secret, given) : NULL;
    if (token)
        http_set_header(swapped, secret->header, token);

    given = http_header_value(request, "Authorization");
    bool basic = (placed && ch_equal_any_case(secret->header, "Authorization")) ||
                 has_place(&secret->basic_places, target);
    CH_AUTO char *pair = basic && given ? swap_basic(secret, given) : NULL;
    if (pair)
        http_set_header(swapped, "Authorization", pair);
}

static bool is_credential(const char *parameter, bool google)
{
    CH_AUTO char *name = ch_format("/%.*s", (int)strcspn(parameter, "=&"), parameter);
    url_path decoded;
    if (!path_parse(name, &decoded))
        return false;
    bool found = ch_list_has_any_case(credential_parameters, decoded.loose + 1) ||
                 (google && ch_list_has(CH_LIST("key", "$key"), decoded.loose + 1));
    path_free(&decoded);
    return found;
}

static void clean_query(url *target)
{
    bool google = ch_has_suffix(target->host, ".googleapis.com");
    char *to = target->query;
    for (const char *at = target->query; *at;) {
        size_t length = 1 + strcspn(at + 1, "&");
        if (!is_credential(at + 1, google)) {
            memmove(to, at, length);
            to += length;
            *target->query = '?';
        }
        at += length;
    }
    *to = '\0';
}

bool credential_is_for(const credential *secret, const url *target)
{
    return has_host(&secret->places, target) || has_host(&secret->basic_places, target);
}

bool credentials_remove(const credentials *secrets, const url *target, http_message *fields)
{
    bool has_secret = false;
    for (size_t i = 0; i < secrets->count; i++) {
        if (credential_is_for(&secrets->items[i], target)) {
            http_set_header(fields, secrets->items[i].header, NULL);
            has_secret = true;
        }
    }
    CH_EACH_STRING (name, has_secret ? credential_headers : NULL)
        http_set_header(fields, name, NULL);
    return has_secret;
}

void credentials_apply(const credentials *secrets, url *target, http_message *request)
{
    CH_CLEANUP(http_message_free) http_message swapped = {0};
    /* A server echoes a TRACE request back, so that method gets no secret. */
    bool safe = target->secure && !ch_equal(request->method, "TRACE");
    for (size_t i = 0; safe && i < secrets->count; i++)
        collect_swaps(&secrets->items[i], target, request, &swapped);
    if (!credentials_remove(secrets, target, request))
        return;
    for (size_t i = 0; i < swapped.header_count; i++)
        http_add_header(request, swapped.headers[i].name, swapped.headers[i].value);
    clean_query(target);
}

void credentials_free(credentials *secrets)
{
    for (size_t i = 0; i < secrets->count; i++) {
        credential *secret = &secrets->items[i];
        free(secret->placeholder);
        free(secret->value);
        free(secret->header);
        free(secret->for_fetching);
        rules_free(&secret->places);
        rules_free(&secret->basic_places);
    }
    free(secrets->items);
}
