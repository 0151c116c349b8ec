/*
 * airlock-probe MARKER URL...
 *
 * Finds where a registry keeps its downloads, and prints one URL prefix a line. It fetches the
 * first URL that exists. MARKER is the text that comes before each link in that page, or "redirect"
 * for a file that may redirect, or "bucket" for one that may redirect into a shared storage
 * service. PROBE_AUTHORIZATION is sent to the URL's own origin only. It exits with 1 if no server
 * answered.
 */
#include "../rules/address.h"
#include "util/strbuf.h"
#include "util/strvec.h"
#include "util/text.h"

#include <curl/curl.h>

enum {
    PAGE_LIMIT = 256 << 10, /* the rest of a page is not read */
    PREFIX_LIMIT = 8,
    DEPTH_LIMIT = 4,
    SECONDS = 5,
};

typedef struct probe {
    const char *start; /* the first URL */
    /* `bucket`: MARKER is "bucket". `answered`: some server has given a status below 500. */
    bool bucket, answered;
    bool at_start;     /* the request under way is for the start's own origin */
    bool starts_local; /* that origin, or the proxy that leads to it, is on this machine */
    ch_strvec prefixes;
} probe;

/* The length of "scheme://host:port". */
static size_t origin_length(const char *url)
{
    size_t scheme = strcspn(url, ":") + strlen("://");
    return scheme + strcspn(url + scheme, "/?#");
}

static bool is_same_origin(const char *left, const char *right)
{
    size_t length = origin_length(left);
    return length == origin_length(right) && strncmp(left, right, length) == 0;
}

/* Records the URL prefix to allow for a link. On the registry's own host that is the deepest folder
 * that holds both the first URL and the link. Elsewhere it is the whole host, or one bucket. */
static void add_prefix(probe *self, const char *url)
{
    size_t length = origin_length(url);
    if (is_same_origin(url, self->start)) {
        for (size_t i = length; url[i] && url[i] == self->start[i]; i++)
            length = url[i] == '/' ? i : length;
    } else if (self->bucket && url[length] == '/') {
        length += 1 + strcspn(url + length + 1, "/?#");
    }
    CH_AUTO char *prefix = ch_copy_n(url, length);
    if (self->prefixes.count < PREFIX_LIMIT &&
        !ch_list_has(ch_strvec_list(&self->prefixes), prefix))
        ch_strvec_push(&self->prefixes, prefix);
}

static size_t collect(char *bytes, size_t size, size_t count, void *data)
{
    ch_strbuf *page = data;
    ch_strbuf_add(page, bytes, size * count);
    return page->length < PAGE_LIMIT ? size * count : 0;
}

/* A remote registry's links and redirects must not lead to this machine or a link-local address. */
static curl_socket_t open_socket(void *data, CH_UNUSED curlsocktype purpose,
                                 struct curl_sockaddr *peer)
{
    probe *self = data;
    ip_address address;
    bool local =
        !address_from_socket(&peer->addr, &address) || address_classify(&address) == ADDRESS_LOCAL;
    self->starts_local |= local && self->at_start;
    return local && !self->starts_local ? CURL_SOCKET_BAD
                                        : socket(peer->family, peer->socktype, peer->protocol);
}

/* Gives the status, or 0. */
static long fetch(probe *self, const char *url, ch_strbuf *page, char **redirect)
{
    const char *secret = ch_getenv("PROBE_AUTHORIZATION"), *location = NULL;
    const char *authorities = ch_getenv("SSL_CERT_FILE");
    self->at_start = is_same_origin(url, self->start);
    CH_AUTO char *header = secret && self->at_start ? ch_format("Authorization: %s", secret) : NULL;
    struct curl_slist *headers = header ? curl_slist_append(NULL, header) : NULL;
    long status = 0;
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "copilot_here");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)SECONDS);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, page);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, self);
    if (authorities || (authorities = ch_getenv("CURL_CA_BUNDLE")))
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    (void)curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
    *redirect = ch_copy(location);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    return status;
}

static bool is_http(const char *url)
{
    return ch_skip_prefix(url, "https://") || ch_skip_prefix(url, "http://");
}

/* The absolute form of the quoted link that follows a marker, or NULL. */
static char *read_link(const char *base, const char *text)
{
    text += strspn(text, " \t\r\n:=");
    if (*text != '"' && *text != '\'')
        return NULL;
    CH_AUTO char *link = ch_copy_n(text + 1, strcspn(text + 1, "\"'{#")); /* { starts a template */
    char *absolute = NULL;
    CURLU *url = curl_url();
    if (!curl_url_set(url, CURLUPART_URL, base, 0) && !curl_url_set(url, CURLUPART_URL, link, 0))
        (void)curl_url_get(url, CURLUPART_URL, &absolute, 0);
    char *copy = absolute && is_http(absolute) ? ch_copy(absolute) : NULL;
    curl_free(absolute);
    curl_url_cleanup(url);
    return copy;
}

/* Notes each link of the page, and gives the first. */
static char *read_links(probe *self, const char *url, const char *page, const char *marker)
{
    char *first = NULL;
    for (const char *at = page; (at = strstr(at, marker));) {
        at += strlen(marker);
        CH_AUTO char *link = read_link(url, at);
        if (link)
            add_prefix(self, link);
        if (!first)
            first = CH_TAKE(link);
    }
    return first;
}

/* Follows redirects and each page's first link, down to a file. Gives whether the start exists. */
static bool follow(probe *self, const char *marker)
{
    CH_AUTO char *url = ch_copy(self->start);
    for (int depth = 0; url && depth < DEPTH_LIMIT; depth++) {
        CH_AUTO_STRBUF ch_strbuf page = {0};
        CH_AUTO char *next = NULL;
        long status = fetch(self, url, &page, &next);
        self->answered |= status > 0 && status < 500;
        if (next && is_http(next)) {
            add_prefix(self, next);
        } else if (status == 200 && marker) {
            free(next);
            next = read_links(self, url, ch_strbuf_text(&page), marker);
            marker = next && ch_has_suffix(next, "/") ? marker : NULL;
        } else {
            return depth > 0 || status == 200;
        }
        free(url);
        url = CH_TAKE(next);
    }
    return true;
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    probe self = {.bucket = ch_equal(words[1], "bucket")};
    const char *marker = self.bucket || ch_equal(words[1], "redirect") ? NULL : words[1];
    curl_global_init(CURL_GLOBAL_DEFAULT);
    for (int i = 2; i < count && is_http(words[i]); i++) {
        self.start = words[i];
        if (follow(&self, marker) || !self.answered)
            break;
    }
    CH_EACH_STRING (prefix, ch_strvec_list(&self.prefixes))
        puts(prefix);
    ch_strvec_free(&self.prefixes);
    curl_global_cleanup();
    return !self.answered;
}
