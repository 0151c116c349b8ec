/* Writes Copilot's lsp-config.json from the language servers that the image describes.
 *
 * The file is in the agent's state, which is kept when the image changes. So we save the digest of
 * what we wrote next to it. While the digest matches, we write the file again for each image. Once
 * it differs, the user has edited the file, and we leave it alone. */
#include "agent/copilot/copilot.h"

#include "util/digest.h"
#include "util/text.h"

#include <cJSON.h>

#define CONFIG ".copilot/lsp-config.json"
#define DIGEST_FILE ".copilot/lsp-config.json.merged"
#define MEMBER "lspServers"

static void add_fragment(const ch_host *host, const char *text, cJSON *servers)
{
    cJSON *fragment = cJSON_Parse(text);
    const cJSON *own = cJSON_GetObjectItemCaseSensitive(fragment, MEMBER), *server;
    if (!cJSON_IsObject(own)) {
        host->say(host, CH_LEVEL_WARNING,
                  "a file in the image's " LANGUAGES_FOLDER " is not JSON with \"" MEMBER
                  "\", and is left out");
        own = NULL;
    }
    cJSON_ArrayForEach (server, own) {
        cJSON_DeleteItemFromObjectCaseSensitive(servers, server->string);
        cJSON_AddItemToObject(servers, server->string, cJSON_Duplicate(server, true));
    }
    cJSON_Delete(fragment);
}

static char *merge(const ch_host *host, const ch_strvec *fragments)
{
    cJSON *config = cJSON_CreateObject();
    cJSON *servers = cJSON_AddObjectToObject(config, MEMBER);
    CH_EACH_STRING (fragment, ch_strvec_list(fragments))
        add_fragment(host, fragment, servers);
    CH_AUTO char *text = cJSON_Print(config);
    cJSON_Delete(config);
    return ch_format("%s\n", text ? text : "{}");
}

static bool is_ours(const ch_host *host, const ch_plan *plan, const ch_strbuf *config)
{
    CH_AUTO_STRBUF ch_strbuf saved_digest = {0};
    CH_AUTO char *digest = ch_digest(config->data, config->length);
    return agent_read_state(host, plan, DIGEST_FILE, &saved_digest, &(ch_error){0}) > 0 &&
           ch_equal(saved_digest.data, digest);
}

static int write_state(const ch_host *host, const ch_plan *plan, const char *path, const char *text,
                       ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf content = {0};
    ch_strbuf_puts(&content, text);
    return agent_write_state(host, plan, path, &content, 0600, err);
}

void languages_merge(const ch_host *host, const ch_plan *plan, const ch_strvec *fragments)
{
    ch_error err;
    CH_AUTO_STRBUF ch_strbuf old = {0};
    /* A file that cannot be read, such as a symlink, is not one that we wrote, so it stays. */
    int found = agent_read_state(host, plan, CONFIG, &old, &err);
    if (found < 0 || (found ? !is_ours(host, plan, &old) : !fragments->count))
        return;
    CH_AUTO char *text = merge(host, fragments);
    CH_AUTO char *digest = ch_digest(text, strlen(text));
    if (ch_equal(text, old.data))
        return;
    if (write_state(host, plan, CONFIG, text, &err) < 0 ||
        write_state(host, plan, DIGEST_FILE, digest, &err) < 0)
        host->say(host, CH_LEVEL_WARNING, "the language servers are not set up: %s", err.message);
}
