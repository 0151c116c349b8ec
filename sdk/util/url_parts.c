#include "util/url_parts.h"

#include "util/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>

static bool is_loopback(const char *name)
{
    struct in_addr address;
    if (inet_pton(AF_INET, name, &address) == 1)
        return ntohl(address.s_addr) >> 24 == 127 || address.s_addr == INADDR_ANY;
    return ch_equal(name, "localhost") || ch_equal(name, "[::1]");
}

int ch_url_split(const ch_host *host, const char *url, ch_url_parts *parts, ch_error *err)
{
    bool secure = strncasecmp(url, "https://", strlen("https://")) == 0;
    if (!secure && strncasecmp(url, "http://", strlen("http://")) != 0)
        return ch_fail(err, "it must start with http:// or https://");
    const char *start = strstr(url, "//") + 2, *path = start + strcspn(start, "/?#");
    CH_AUTO char *authority = ch_lower(ch_copy_n(start, (size_t)(path - start)));
    char *at = strrchr(authority, '@');
    char *name = at ? at + 1 : authority;
    char *colon = strchr(name + (name[0] == '[' ? strcspn(name, "]") : 0), ':');
    uint64_t port = secure ? 443 : 80;
    if (colon)
        *colon = '\0';
    if (!*name || (colon && (!ch_parse_number(colon + 1, UINT16_MAX, &port) || !port)))
        return ch_fail(err, "it must have a host, and any port must be from 1 to 65535");
    size_t length = strcspn(path, "?#");
    while (length && path[length - 1] == '/')
        length--;
    *parts = (ch_url_parts){.host = host->keep(host, "%s", name),
                            .path = host->keep(host, "%.*s", (int)length, path),
                            .port = (uint32_t)port,
                            .secure = secure,
                            .loopback = is_loopback(name)};
    return 0;
}

char *ch_percent_decode(const char *text, size_t length)
{
    ch_strbuf plain = {0};
    for (size_t i = 0; i < length; i++) {
        bool escape = text[i] == '%' && i + 2 < length && isxdigit((unsigned char)text[i + 1]) &&
                      isxdigit((unsigned char)text[i + 2]);
        char byte = text[i];
        if (escape) {
            byte = (char)strtol((const char[]){text[i + 1], text[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        ch_strbuf_add(&plain, &byte, 1);
    }
    return ch_strbuf_take(&plain);
}
