/* Reads and edits Codex's TOML settings without a TOML parser, by asking `codex app-server` to do
 * it. That speaks JSON-RPC, with one message on each line. We run it in a sandbox with no network,
 * whose home holds only a copy of the file. */
#include "common/agent/config.h"

#include "common/store/side.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/socket.h"
#include "util/text.h"

#include <poll.h>

#define GREETING                                                                                   \
    "{\"id\":1,\"method\":\"initialize\",\"params\":{\"clientInfo\":"                              \
    "{\"name\":\"copilot_here\",\"version\":\"1\"}}}\n{\"method\":\"initialized\"}\n"

enum {
    REQUEST_ID = 2, /* GREETING uses 1 */
    SIZE_LIMIT = 32 << 20,
    SILENCE_LIMIT_MS = 60 * 1000
};

/* Reads lines until the reply to the request has come. */
static int await_reply(int channel, cJSON **reply, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    while (text.length < SIZE_LIMIT) {
        const char *end = text.length ? memchr(text.data, '\n', text.length) : NULL;
        if (end) {
            size_t length = (size_t)(end - text.data) + 1;
            AUTO_CJSON cJSON *message = cJSON_ParseWithLength(text.data, length);
            ch_strbuf_consume(&text, length);
            if (cJSON_GetNumberValue(cJSON_GetObjectItem(message, "id")) != REQUEST_ID)
                continue;
            *reply = CH_TAKE(message);
            return 0;
        }
        char bytes[16384];
        struct pollfd wanted = {.fd = channel, .events = POLLIN};
        ssize_t count =
            poll(&wanted, 1, SILENCE_LIMIT_MS) > 0 ? read(channel, bytes, sizeof bytes) : 0;
        if (count <= 0)
            break;
        ch_strbuf_add(&text, bytes, (size_t)count);
    }
    return ch_fail(err,
                   "the agent's app-server gave no answer about it; copy the settings by hand");
}

static int new_side_plan(const ch_host *host, const ch_plan *plan, ch_plan **side, ch_error *err)
{
    const ch_image *image = ch_image_of(host, plan);
    if (image && side_get_image(host, image, err) < 0)
        return -1;
    if (side_plan(host, image ? image->reference : NULL,
                  CH_LIST(agent_chosen(host)->package.command, "app-server"), side, err) < 0)
        return -1;
    return agent_supply(host, *side, err);
}

static int send_request(int channel, const char *method, const char *parameters, cJSON **result,
                        ch_error *err)
{
    AUTO_CJSON cJSON *reply = NULL;
    CH_AUTO char *request = ch_format(GREETING "{\"id\":%d,\"method\":\"%s\",\"params\":%s}\n",
                                      REQUEST_ID, method, parameters);
    /* If it has ended already, the missing reply says so. */
    (void)ch_send_with_fd(channel, request, strlen(request), -1);
    if (await_reply(channel, &reply, err) < 0)
        return -1;
    const char *problem =
        cJSON_GetStringValue(cJSON_GetObjectItem(cJSON_GetObjectItem(reply, "error"), "message"));
    *result = cJSON_DetachItemFromObject(reply, "result");
    return *result ? 0 : ch_fail(err, "%s; correct the file", problem ? problem : "it was refused");
}

/* Starts the app-server with `text` as the file ~/`path`, and sends it one request. If `changed` is
 * not NULL, it receives the file's text after the request. */
static int call(const ch_host *host, const ch_plan *plan, const char *path, const ch_strbuf *text,
                const char *method, const char *parameters, cJSON **result, ch_strbuf *changed,
                ch_error *err)
{
    ch_plan *side;
    ch_sandbox *sandbox;
    int ends[2];
    if (new_side_plan(host, plan, &side, err) < 0)
        return -1;
    const char *home = host->place(side)->home;
    if (ch_write_below(home, path, ch_strbuf_text(text), text->length, 0600, false, err) < 0 ||
        ch_socket_pair(SOCK_STREAM, ends, err) < 0)
        return -1;
    CH_AUTO_FD int ours = ends[0];
    CH_AUTO_FD int theirs = ends[1];
    if (host->launch(host, side, (const int[]){theirs, theirs, -1}, &sandbox, err) < 0)
        return -1;
    ch_close(&theirs);
    int status = send_request(ours, method, parameters, result, err);
    if (status == 0 && changed && ch_read_below(home, path, SIZE_LIMIT, changed, err) < 0)
        status = -1;
    (void)host->wait(host, sandbox, true, NULL, &(ch_error){0});
    return status;
}

int app_server_read(const ch_host *host, const ch_plan *plan, const char *path,
                    const ch_strbuf *text, cJSON **settings, ch_error *err)
{
    AUTO_CJSON cJSON *result = NULL;
    if (call(host, plan, path, text, "config/read", "{\"includeLayers\":true}", &result, NULL,
             err) < 0)
        return -1;
    const cJSON *layers = cJSON_GetObjectItem(result, "layers");
    for (cJSON *layer = layers ? layers->child : NULL; layer && !*settings; layer = layer->next) {
        const cJSON *type = cJSON_GetObjectItem(cJSON_GetObjectItem(layer, "name"), "type");
        if (ch_equal(cJSON_GetStringValue(type), "user"))
            *settings = cJSON_DetachItemFromObject(layer, "config");
    }
    if (!cJSON_IsObject(*settings))
        return ch_fail(err, "the agent's app-server did not read it; copy the settings by hand");
    return 0;
}

static cJSON *new_edit(const char *table, const cJSON *member)
{
    AUTO_CJSON cJSON *name = cJSON_CreateString(member->string);
    CH_AUTO char *quoted = cJSON_PrintUnformatted(name);
    CH_AUTO char *key = ch_format("%s.%s", table, quoted);
    cJSON *edit = cJSON_CreateObject();
    cJSON_AddStringToObject(edit, "keyPath", key);
    cJSON_AddStringToObject(edit, "mergeStrategy", "replace");
    cJSON_AddItemToObject(edit, "value", cJSON_Duplicate(member, true));
    return edit;
}

int app_server_set(const ch_host *host, const ch_plan *plan, const char *path, const char *table,
                   const cJSON *members, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    CH_AUTO_STRBUF ch_strbuf changed = {0};
    AUTO_CJSON cJSON *result = NULL;
    AUTO_CJSON cJSON *request = cJSON_CreateObject();
    cJSON *edits = cJSON_AddArrayToObject(request, "edits");
    for (const cJSON *member = members->child; member; member = member->next)
        cJSON_AddItemToArray(edits, new_edit(table, member));
    CH_AUTO char *parameters = cJSON_PrintUnformatted(request);
    if (agent_read_state(host, plan, path, &text, err) < 0)
        return -1;
    if (call(host, plan, path, &text, "config/batchWrite", parameters, &result, &changed, err) < 0)
        return ch_fail_within(err, "~/%s in the sandbox", path);
    if (!strstr(ch_strbuf_text(&changed), table))
        return ch_fail(
            err, "the changed ~/%s did not come back; import on a runtime of this machine", path);
    return agent_write_state(host, plan, path, &changed, 0600, err);
}
