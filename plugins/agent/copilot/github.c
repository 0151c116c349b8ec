/* Chooses the user's GitHub site, and sends requests from the host with copilot-get (get.c). */
#include "agent/copilot/copilot.h"

#include "util/path.h"
#include "util/text.h"

enum {
    ANSWER_SECONDS = 30
};

int github_choose(const ch_host *host, github *site, ch_error *err)
{
    const char *variable = ch_getenv("COPILOT_GH_HOST") ? "COPILOT_GH_HOST" : "GH_HOST";
    CH_AUTO char *given = ch_lower(ch_copy(ch_getenv(variable) ? getenv(variable) : "github.com"));
    const char *name = ch_skip_prefix(given, "https://");
    name = name ? name : given;
    int length = (int)strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-");
    if (!length || name[0] == '-' || (name[length] && !ch_equal(name + length, "/")))
        return ch_fail(err, "%s is not a host name; set it to one such as example.ghe.com",
                       variable);

    const char *web = host->keep(host, "%.*s", length, name);
    bool tenant = ch_has_suffix(web, ".ghe.com");
    bool enterprise_server = !tenant && !ch_equal(web, "github.com");
    *site = (github){.web = web,
                     .api = enterprise_server ? web : host->keep(host, "api.%s", web),
                     .api_path = enterprise_server ? "/api/v3" : "",
                     .models = tenant ? host->keep(host, "copilot-api.%s", web) : NULL};
    return 0;
}

int web_get(const ch_host *host, const char *url, const char *const *headers, web_reply *reply,
            ch_error *err)
{
    CH_AUTO char *program = ch_path_join(host->paths->libexec, "copilot-get");
    CH_AUTO char *lines = ch_list_join(headers, "\n");
    CH_AUTO char *variable = ch_format("COPILOT_HERE_HEADERS=%s", lines);
    CH_AUTO_STRBUF ch_strbuf output = {0};
    const ch_process get = {.argv = CH_LIST(program, url), .env = CH_LIST(variable), .tied = true};
    if (ch_run(&get, ANSWER_SECONDS, &output, err) != 0)
        return -1;
    char *scopes;
    int status = (int)strtol(output.data, &scopes, 10);
    char *body = *scopes ? strchr(++scopes, '\n') : NULL;
    if (!body)
        return ch_fail(err, "%s gave no status", program);
    *body++ = '\0';
    *reply =
        (web_reply){.status = status,
                    .scopes = scopes[strspn(scopes, ",")] ? host->keep(host, "%s", scopes) : NULL,
                    .body = host->keep(host, "%s", body)};
    return 0;
}

int github_get(const ch_host *host, const github *site, const char *path, const char *token,
               web_reply *reply, ch_error *err)
{
    CH_AUTO char *url = ch_format("https://%s%s%s", site->api, site->api_path, path);
    CH_AUTO char *header = ch_format("Authorization: Bearer %s", token);
    if (web_get(host, url, CH_LIST(header), reply, err) < 0)
        return ch_fail_within(err, "cannot reach %s", site->api);
    return 0;
}
