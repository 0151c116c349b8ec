#include "upstream_proxy.h"

#include "../rules/address.h"
#include "credentials.h"
#include "util/text.h"
#include "util/url_parts.h"

#include <strings.h>

static const char *first_set(const char *const *names)
{
    CH_EACH_STRING (name, names)
        if (ch_getenv(name))
            return name;
    return NULL;
}

static char *authorization_of(const char *user, size_t length)
{
    CH_AUTO char *plain = ch_percent_decode(user, length);
    CH_AUTO char *pair = ch_format("%s%s", plain, memchr(user, ':', length) ? "" : ":");
    return credentials_basic(pair);
}

/* The error never shows the value, which may hold a password. */
static int read_proxy(upstream_proxy *proxy, const char *const *names, ch_error *err)
{
    const char *name = first_set(names);
    if (!name)
        return 0;
    const char *value = ch_getenv(name), *rest = strstr(value, "://");
    if (rest && strncasecmp(value, "http://", 7) != 0)
        return ch_fail(err, "%s: Airlock can go only through an http:// proxy; change or unset it",
                       name);
    rest = rest ? rest + 3 : value;
    const char *at = strrchr(rest, '@');
    if (at)
        proxy->authorization = authorization_of(rest, (size_t)(at - rest));
    CH_AUTO char *text = ch_format("http://%s", at ? at + 1 : rest);
    const char *fault = url_parse(text, false, &proxy->address);
    return fault ? ch_fail(err, "%s is not a proxy's URL: %s", name, fault) : 0;
}

int upstream_proxies_read(upstream_proxies *proxies, ch_error *err)
{
    const char *bypass = first_set(CH_LIST("no_proxy", "NO_PROXY"));
    if (bypass)
        ch_strvec_split(&proxies->bypassed, ch_getenv(bypass), ", ");
    if (read_proxy(&proxies->secure,
                   CH_LIST("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"), err) < 0)
        return -1;
    return read_proxy(&proxies->plain,
                      CH_LIST("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"), err);
}

/* As curl reads an entry: "*", a range, or a domain with all below it; here also with a port. */
static bool is_bypassed(const char *entry, const url *target)
{
    ip_address address;
    if (ch_equal(entry, "*") ||
        (address_parse(target->host, &address) && address_in_range(&address, entry)))
        return true;
    AUTO_URL url domain = {0};
    if (url_parse_authority(entry + strspn(entry, "*."), false, &domain) ||
        (strchr(entry, ':') && domain.port != target->port))
        return false;
    CH_AUTO char *below = ch_format(".%s", domain.host);
    return ch_equal(target->host, domain.host) || ch_has_suffix(target->host, below);
}

const upstream_proxy *upstream_proxy_for(const upstream_proxies *proxies, const url *target)
{
    const upstream_proxy *proxy = target->secure ? &proxies->secure : &proxies->plain;
    if (!proxy->address.host || host_classify(target->host) == ADDRESS_LOCAL)
        return NULL;
    CH_EACH_STRING (entry, ch_strvec_list(&proxies->bypassed))
        if (is_bypassed(entry, target))
            return NULL;
    return proxy;
}

void upstream_proxies_free(upstream_proxies *proxies)
{
    url_free(&proxies->plain.address);
    url_free(&proxies->secure.address);
    free(proxies->plain.authorization);
    free(proxies->secure.authorization);
    ch_strvec_free(&proxies->bypassed);
}
