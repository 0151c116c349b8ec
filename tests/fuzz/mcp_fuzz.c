/* Whatever TOML is read can be scrubbed, written, and read again. */
#include "common/agent/mcp.h"
#include "common/agent/toml.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(const cJSON *servers, ch_strbuf *text)
{
    CH_AUTO_STRBUF ch_strbuf rest = {0};
    ch_error err;
    cJSON *again = cJSON_CreateObject();
    toml_write_table("mcp_servers", servers, text);
    /* Only nesting past the limit may be refused, and that takes many brackets. */
    size_t brackets = 0;
    for (const char *at = ch_strbuf_text(text); *at; at++)
        brackets += *at == '{' || *at == '[';
    if (toml_take_table(ch_strbuf_text(text), "mcp_servers", again, &rest, &err) < 0 &&
        brackets < 12)
        abort();
    cJSON_Delete(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CH_AUTO char *text = ch_copy_n((const char *)data, size);
    CH_AUTO_STRBUF ch_strbuf rest = {0};
    CH_AUTO_STRVEC ch_strvec variables = {0};
    ch_error err;
    cJSON *servers = cJSON_CreateObject();
    if (toml_take_table(text, "mcp_servers", servers, &rest, &err) == 0) {
        for (cJSON *server = servers->child; server; server = server->next)
            if (cJSON_IsObject(server))
                mcp_scrub(server, size % 2 ? NULL : "${{}}", &variables);
        check_round_trip(servers, &rest);
    }
    cJSON_Delete(servers);
    return 0;
}
