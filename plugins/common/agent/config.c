#include "common/agent/config.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    FILE_LIMIT = 16 << 20
};

static int parse(const ch_host *host, const ch_plan *plan, const char *path, ch_strbuf *text,
                 cJSON **settings, ch_error *err)
{
    if (ch_clean_text(text, err) < 0)
        return -1;
    if (text->length && ch_has_suffix(path, ".toml"))
        return app_server_read(host, plan, path, text, settings, err);
    cJSON_Minify(text->data); /* it may have comments */
    *settings = cJSON_ParseWithOpts(*text->data ? text->data : "{}", NULL, true);
    return cJSON_IsObject(*settings) ? 0 : ch_fail(err, "it is not a JSON object; correct it");
}

int config_read_host(const ch_host *host, const ch_plan *plan, const char *path, cJSON **settings,
                     ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO char *whole = ch_path_join(host->paths->home, path);
    if (ch_read_file(whole, FILE_LIMIT, &text, err) < 0)
        return -1;
    return parse(host, plan, path, &text, settings, err) < 0 ? ch_fail_within(err, "%s", whole) : 0;
}

int config_read_state(const ch_host *host, const ch_plan *plan, const char *path, cJSON **settings,
                      ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (agent_read_state(host, plan, path, &text, err) < 0)
        return -1;
    if (parse(host, plan, path, &text, settings, err) < 0)
        return ch_fail_within(err, "~/%s in the sandbox", path);
    return 0;
}

int config_write_state(const ch_host *host, const ch_plan *plan, const char *path,
                       const cJSON *settings, ch_error *err)
{
    CH_AUTO char *json = cJSON_Print(settings);
    if (!json)
        return ch_fail(err, "cannot write ~/%s as JSON", path);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    ch_strbuf_printf(&text, "%s\n", json);
    return agent_write_state(host, plan, path, &text, 0600, err);
}
