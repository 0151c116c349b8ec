#include "url.h"

#include "address.h"
#include "util/text.h"

#include <strings.h>

enum {
    HOST_LIMIT = 253
};

static bool is_name(const char *name)
{
    size_t length = strlen(name);
    const char *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;
    const char *hex = ch_skip_prefix(last, "0x");
    bool numeric = hex ? !hex[strspn(hex, "0123456789abcdef")] : !last[strspn(last, "0123456789")];
    return length <= HOST_LIMIT && !numeric && *name != '.' && !strstr(name, "..") &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == length;
}

char *host_normalise(const char *text)
{
    size_t length = strlen(text);
    bool bracketed = length > 2 && *text == '[' && text[length - 1] == ']';
    CH_AUTO char *host = bracketed ? ch_copy_n(text + 1, length - 2)
                                   : ch_copy_n(text, length - ch_has_suffix(text, "."));
    ip_address address;
    if (address_parse(ch_lower(host), &address))
        return address_text(&address);
    return !bracketed && is_name(host) ? CH_TAKE(host) : NULL;
}

char *host_pattern_normalise(const char *text)
{
    if (ch_equal(text, "*"))
        return ch_copy(text);
    const char *parent = ch_skip_prefix(text, "*.");
    if (!parent)
        return host_normalise(text);
    CH_AUTO char *host = host_normalise(parent);
    return host && is_name(host) ? ch_format("*.%s", host) : NULL;
}

bool host_matches(const char *pattern, const char *host)
{
    return *pattern == '*' ? ch_has_suffix(host, pattern + 1) : strcmp(pattern, host) == 0;
}

const char *url_parse_authority(const char *text, bool pattern, url *target)
{
    const char *bracket = strchr(text, ']'), *colon = strchr(bracket ? bracket : text, ':');
    uint64_t port = target->secure ? 443 : 80;
    if (colon && (!ch_parse_number(colon + 1, UINT16_MAX, &port) || !port))
        return "its port is not a number from 1 to 65535";
    CH_AUTO char *host = ch_copy_n(text, colon ? (size_t)(colon - text) : strlen(text));
    free(target->host);
    target->host = pattern ? host_pattern_normalise(host) : host_normalise(host);
    target->port = (uint16_t)port;
    return target->host ? NULL : "the host has a character or a form that is not allowed";
}

const char *url_parse_resource(const char *text, url *target)
{
    size_t length = strcspn(text, "?#");
    CH_AUTO char *path = length ? ch_copy_n(text, length) : ch_copy("/");
    if (*path != '/')
        return "its path does not start with a slash";
    target->query = ch_copy_n(text + length, strcspn(text + length, "#"));
    return path_parse(path, &target->path) ? NULL : "its path has a % that starts no escape";
}

const char *url_parse(const char *text, bool pattern, url *target)
{
    target->secure = strncasecmp(text, "https://", 8) == 0;
    if (!target->secure && strncasecmp(text, "http://", 7) != 0)
        return "it starts with neither https:// nor http://";
    const char *start = strchr(text, '/') + 2;
    size_t length = strcspn(start, "/?#");
    CH_AUTO char *authority = ch_copy_n(start, length);
    if (strchr(authority, '@'))
        return "it holds a user's name";
    const char *fault = url_parse_authority(authority, pattern, target);
    return fault ? fault : url_parse_resource(start + length, target);
}

char *url_authority(const url *target, bool with_port)
{
    CH_AUTO char *host =
        strchr(target->host, ':') ? ch_format("[%s]", target->host) : ch_copy(target->host);
    if (!with_port && target->port == (target->secure ? 443 : 80))
        return CH_TAKE(host);
    return ch_format("%s:%u", host, target->port);
}

void url_free(url *target)
{
    free(target->host);
    free(target->query);
    path_free(&target->path);
    *target = (url){0};
}
