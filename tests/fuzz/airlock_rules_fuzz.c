/* A URL on the first line, and then network.json: strict JSON, rules, and a verdict. */
#include "policer/airlock/rules/rules.h"
#include "util/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int read_rules(const char *text, size_t length, rule_set *set)
{
    ch_error err;
    CH_AUTO_DOCUMENT json_document document;
    if (json_parse(text, length, &document, &err) < 0)
        return -1;
    return rules_read(set, &document, document.root, &err);
}

/* The proxy gets its rules as JSON, and a server reads the path that was sent on. */
static void check_nothing_is_lost(const rule_set *set, const url *target)
{
    AUTO_RULES rule_set again = {0};
    AUTO_URL url sent = {target->secure, ch_copy(target->host), target->port};
    CH_AUTO_JSON cJSON *written = cJSON_CreateObject();
    rules_write(set, written);
    CH_AUTO char *text = json_pretty(written);
    if (read_rules(text, strlen(text), &again) < 0 ||
        url_parse_resource(target->path.sent, &sent) ||
        !ch_equal(sent.path.sent, target->path.sent) ||
        rules_judge(set, "GET", target).allowed != rules_judge(&again, "GET", &sent).allowed ||
        rules_judge_tunnel(set, target).allowed != rules_judge_tunnel(&again, &sent).allowed)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data, *rest = memchr(text, '\n', size);
    if (!rest)
        return 0;
    CH_AUTO char *line = ch_copy_n(text, (size_t)(rest - text));
    AUTO_RULES rule_set set = {0};
    AUTO_URL url target = {0};
    if (read_rules(rest, size - (size_t)(rest - text), &set) == 0 &&
        !url_parse(line, false, &target))
        check_nothing_is_lost(&set, &target);
    return 0;
}
