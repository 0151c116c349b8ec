/* copilot-get URL sends one GET request. It is a separate program because libcurl is slow to load,
 * and would delay every start of copilot_here.
 *
 * The headers come in COPILOT_HERE_HEADERS, one on each line, to keep the token out of the argument
 * list. It prints a line with the status, a line with X-OAuth-Scopes, and then the body. */
#include "util/strvec.h"
#include "util/text.h"

#include <curl/curl.h>
#include <strings.h>

enum {
    CONNECT_SECONDS = 5,
    TOTAL_SECONDS = 15,
    BODY_LIMIT = 8 << 20
};

static size_t keep_body(char *bytes, CH_UNUSED size_t item_size, size_t length, void *data)
{
    ch_strbuf *body = data;
    ch_strbuf_add(body, bytes, length);
    return body->length > BODY_LIMIT ? 0 : length;
}

static size_t keep_scopes(char *bytes, CH_UNUSED size_t item_size, size_t length, void *data)
{
    static const char name[] = "X-OAuth-Scopes:";
    CH_AUTO char *line = ch_copy_n(bytes, length);
    if (strncasecmp(line, name, strlen(name)) == 0)
        ch_strbuf_printf(data, "%s,", ch_trim(line + strlen(name)));
    return length;
}

/* libcurl reads the proxy variables itself, but not the ones that name CA certificates. */
static void use_ca_variables(CURL *curl)
{
    CH_EACH_STRING (name, CH_LIST("CURL_CA_BUNDLE", "SSL_CERT_FILE"))
        if (ch_getenv(name))
            curl_easy_setopt(curl, CURLOPT_CAINFO, getenv(name));
    if (ch_getenv("SSL_CERT_DIR"))
        curl_easy_setopt(curl, CURLOPT_CAPATH, getenv("SSL_CERT_DIR"));
}

static int get(CURL *curl, const char *url, const struct curl_slist *headers)
{
    CH_AUTO_STRBUF ch_strbuf body = {0};
    CH_AUTO_STRBUF ch_strbuf scopes = {0};
    use_ca_variables(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TOTAL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, keep_scopes);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &scopes);
    CURLcode result = curl_easy_perform(curl);
    if (result != CURLE_OK) {
        (void)fprintf(stderr, "%s\n", curl_easy_strerror(result));
        return 1;
    }
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    printf("%ld\n%s\n%s", status, ch_strbuf_text(&scopes), ch_strbuf_text(&body));
    return fflush(stdout) != 0;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        (void)fputs("usage: copilot-get URL\n", stderr);
        return 2;
    }
    CH_AUTO_STRVEC ch_strvec lines = {0};
    ch_strvec_split(&lines, getenv("COPILOT_HERE_HEADERS"), "\r\n");
    struct curl_slist *headers = NULL;
    CH_EACH_STRING (line, ch_strvec_list(&lines))
        headers = curl_slist_append(headers, line);
    CURL *curl = curl_easy_init();
    int code = curl ? get(curl, argv[1], headers) : 1;
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    curl_global_cleanup();
    return code;
}
