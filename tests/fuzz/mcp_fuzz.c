/* Any server's settings can be scrubbed, and are still JSON afterwards. */
#include "common/agent/mcp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CH_AUTO char *text = ch_copy_n((const char *)data, size);
    CH_AUTO_STRVEC ch_strvec variables = {0};
    cJSON *servers = cJSON_CreateObject();
    cJSON *server = cJSON_Parse(text);
    if (cJSON_AddItemToObject(servers, "server", server) && cJSON_IsObject(server)) {
        mcp_scrub(server, size % 2 ? NULL : "${{}}", &variables);
        CH_AUTO char *printed = cJSON_PrintUnformatted(server);
        if (!printed)
            abort();
    }
    cJSON_Delete(servers);
    return 0;
}
