#include "rules.h"

#include "reference.h"
#include "util/text.h"

const struct guard_switch guard_switches[GUARD_SWITCH_COUNT] = {
    [GUARD_PRIVILEGED] = {"reject_privileged", "be privileged and use the host's devices"},
    [GUARD_NAMESPACES] = {"reject_host_namespaces", "join the host's namespaces"},
    [GUARD_CAPABILITIES] = {"reject_dangerous_capabilities", "have any capability"},
    [GUARD_BINDS] = {"reject_forbidden_binds", "bind any path of the host"},
};

static const json_field file_fields[] = {
    RULES_FILE_FIELDS,
    {"allowed_endpoints", JSON_ARRAY, "endpoints"},
    {"body_inspection", JSON_OBJECT, "allowed_images"},
    {0},
};

static const json_field endpoint_fields[] = {{"method", JSON_STRING}, {"path", JSON_STRING}, {0}};

static int read_endpoint(const json_document *document, const cJSON *item, struct rules *rules,
                         ch_error *err)
{
    if (json_check_fields(document, item, endpoint_fields, err) < 0)
        return -1;
    const char *path = json_string(item, "path");
    if (!path || *path != '/')
        return json_fail(document, item, err, "an endpoint needs a \"path\" that starts with /");
    CH_EACH_STRING (method, CH_LIST("GET", "HEAD", "POST", "PUT", "DELETE", "*")) {
        if (ch_equal_any_case(method, json_string(item, "method"))) {
            ch_strvec_pushf(&rules->endpoints, "%s %s", method, path);
            return 0;
        }
    }
    return json_fail(document, item, err,
                     "an endpoint needs a \"method\": GET, HEAD, POST, PUT, DELETE or *");
}

static int read_inspection(const json_document *document, const cJSON *object, struct rules *rules,
                           ch_error *err)
{
    json_field fields[GUARD_SWITCH_COUNT + 2] = {{"allowed_images", JSON_STRINGS, "images"}};
    for (size_t i = 0; i < GUARD_SWITCH_COUNT; i++) {
        fields[i + 1] = (json_field){guard_switches[i].key, JSON_BOOLEAN};
        rules->waived[i] = !json_boolean(object, guard_switches[i].key, true);
    }
    if (json_check_fields(document, object, fields, err) < 0)
        return -1;
    JSON_EACH (item, cJSON_GetObjectItem(object, "allowed_images")) {
        if (!reference_is_pattern(item->valuestring))
            return json_fail(document, item, err,
                             "\"%s\" is no image name; write it like redis:7 or ghcr.io/acme/*",
                             item->valuestring);
        ch_strvec_push(&rules->images, item->valuestring);
    }
    return 0;
}

int rules_parse(const char *text, struct rules *rules, ch_error *err)
{
    CH_AUTO_DOCUMENT json_document document = {0};
    if (rules_file_parse(text, file_fields, &document, &rules->switches, err) < 0)
        return -1;
    JSON_EACH (item, cJSON_GetObjectItem(document.root, "allowed_endpoints"))
        if (read_endpoint(&document, item, rules, err) < 0)
            return -1;
    const cJSON *inspection = cJSON_GetObjectItem(document.root, "body_inspection");
    return cJSON_IsObject(inspection) ? read_inspection(&document, inspection, rules, err) : 0;
}

void rules_free(struct rules *rules)
{
    ch_strvec_free(&rules->endpoints);
    ch_strvec_free(&rules->images);
    *rules = (struct rules){0};
}
