/* The GraphQL parser and its checks. The input is tried as a document, and as a whole request. */
#include "policer/airlock/rules/graphql.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool passes(const char *limit_text, const cJSON *request)
{
    CH_AUTO_JSON cJSON *limit = cJSON_Parse(limit_text);
    return graphql_check(limit, request, &(ch_error){0}) == 0;
}

/* What a narrow limit allows, a wider one allows too. */
static void check(const cJSON *request)
{
    bool queries = passes("{}", request), any = passes("{\"mutations\": [\"*\"]}", request);
    bool held = passes("{\"mutations\": [\"*\"], \"repository\": \"me/app\"}", request);
    if ((queries || held) && !any)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CH_AUTO char *text = ch_copy_n((const char *)data, size);
    CH_AUTO_DOCUMENT json_document document = {0};
    if (json_parse(text, strlen(text), &document, &(ch_error){0}) == 0)
        check(document.root);

    CH_AUTO_JSON cJSON *request = cJSON_Parse("{\"variables\": {\"n\": \"app\", \"o\": {}}}");
    cJSON_AddStringToObject(request, "query", text);
    check(request);

    /* No document may hide a mutation that follows it. */
    CH_AUTO char *extended = ch_format("%s\nmutation { drop }", text);
    json_set(request, "query", cJSON_CreateString(extended));
    if (passes("{}", request) && !strstr(text, "query") && !strstr(text, "fragment"))
        abort();
    return 0;
}
