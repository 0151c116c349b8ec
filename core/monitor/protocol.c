#include "protocol.h"

const char *protocol_text(const cJSON *object, const char *name)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, name));
}

uint64_t protocol_number(const cJSON *object, const char *name)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, name);
    bool fits = cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble < 1e15;
    return fits ? (uint64_t)item->valuedouble : 0;
}

bool protocol_flag(const cJSON *object, const char *name)
{
    return cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(object, name));
}

void protocol_add_list(cJSON *object, const char *name, const char *const *list)
{
    cJSON *array = cJSON_AddArrayToObject(object, name);
    CH_EACH_STRING (text, list)
        cJSON_AddItemToArray(array, cJSON_CreateString(text));
}

void protocol_get_list(const cJSON *object, const char *name, ch_strvec *list)
{
    const cJSON *array = cJSON_GetObjectItemCaseSensitive(object, name);
    for (const cJSON *item = array ? array->child : NULL; item; item = item->next)
        ch_strvec_push(list, cJSON_GetStringValue(item));
}

void protocol_tell(int fd, uint32_t type, uint32_t number)
{
    (void)wire_send(fd, &(struct wire_header){.type = type, .number = number}, NULL, -1);
}

static int send_text(int fd, uint32_t type, uint32_t number, const char *text)
{
    struct wire_header header = {type, 0, number, text ? (uint32_t)strlen(text) : 0};
    return wire_send(fd, &header, text, -1);
}

void protocol_add_answer(ch_strbuf *frames, const cJSON *result, const ch_error *err)
{
    CH_AUTO char *json = result && !err ? cJSON_PrintUnformatted(result) : NULL;
    const char *text = err ? err->message : json ? json : "";
    struct wire_header header = {WIRE_ANSWER, 0, err != NULL, (uint32_t)strlen(text)};
    ch_strbuf_add(frames, &header, sizeof header);
    ch_strbuf_puts(frames, text);
}

void protocol_refuse(int fd, const char *reason)
{
    (void)send_text(fd, WIRE_ANSWER, 1, reason);
}

int protocol_ask(int fd, enum protocol_type type, const cJSON *body, cJSON **answer, ch_error *err)
{
    CH_AUTO char *text = body ? cJSON_PrintUnformatted(body) : NULL;
    if (text && strlen(text) > WIRE_ORDER_LIMIT)
        return ch_fail(err, "the command and its variables are larger than the limit of %d bytes",
                       WIRE_ORDER_LIMIT);
    (void)send_text(fd, type, 0, text); /* a refusal may be waiting, even if this fails */
    struct wire_header header;
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    CH_AUTO_FD int unused = -1;
    int got = wire_receive(fd, WIRE_ORDER_LIMIT, &header, &bytes, &unused);
    if (got < 0)
        return ch_fail_errno(err, "the sandbox's monitor does not answer");
    if (got == 0 || header.type != WIRE_ANSWER) {
        (void)ch_fail(err, "the sandbox has stopped meanwhile; run the command again");
        return 0;
    }
    if (header.number)
        return ch_fail(err, "%s", ch_strbuf_text(&bytes));
    if (answer)
        *answer = cJSON_Parse(ch_strbuf_text(&bytes));
    return 1;
}
