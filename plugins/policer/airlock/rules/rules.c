/* Checking, reading and writing rules. */
#include "rules.h"

#include "util/text.h"

#include <ctype.h>

static const json_field rule_fields[] = {
    {"host", JSON_STRING, "hostname"},
    {"allowed_paths", JSON_STRINGS},
    {"paths", JSON_STRINGS, "denied_paths"},
    {"methods", JSON_STRINGS, "allowed_methods"},
    {"ports", JSON_ARRAY, "allowed_ports"},
    {"allow_insecure", JSON_BOOLEAN, "insecure"},
    {"tunnel", JSON_BOOLEAN},
    {"extends_defaults", JSON_BOOLEAN},
    {"except_paths", JSON_STRINGS},
    {"graphql", JSON_OBJECT},
    {0},
};

static const json_field graphql_fields[] = {
    {"mutations", JSON_STRINGS},
    {"repository", JSON_STRING},
    {0},
};

static void free_paths(ch_strvec *paths, url_path *patterns)
{
    for (size_t i = 0; i < paths->count; i++)
        path_free(&patterns[i]);
    free(patterns);
    ch_strvec_free(paths);
}

static void rule_free(rule *item)
{
    free_paths(&item->paths, item->patterns);
    free_paths(&item->except_paths, item->except_patterns);
    cJSON_Delete(item->graphql);
    ch_strvec_free(&item->methods);
    ch_strvec_free(&item->ports);
    free(item->host);
    free(item->origin);
}

static const char *path_fault(const char *path)
{
    if (*path != '/')
        return "must start with a slash";
    if (strpbrk(path, "?#"))
        return "holds a query, which rules ignore; leave it out";
    for (const char *at = path; *at; at++) {
        if ((unsigned char)*at <= ' ' || (unsigned char)*at >= 0x7f)
            return "holds a character that must be percent-encoded";
        if (*at == '*' && at[1] && (at[1] != '/' || at[-1] != '/'))
            return "has a * that is neither its end nor a whole segment";
        if (ch_skip_prefix(at, "{{") && !ch_skip_prefix(at, "{{GITHUB_OWNER}}") &&
            !ch_skip_prefix(at, "{{GITHUB_REPO}}"))
            return "has a placeholder other than {{GITHUB_OWNER}} and {{GITHUB_REPO}}";
    }
    return NULL;
}

static int parse_paths(const char *const *list, ch_strvec *paths, url_path **patterns,
                       ch_error *err)
{
    *patterns = ch_resize(NULL, ch_list_count(list) + 1, sizeof(url_path));
    CH_EACH_STRING (given, list) {
        const char *path = ch_equal(given, "*") ? "/*" : given, *fault = path_fault(path);
        if (fault || !path_parse(path, &(*patterns)[paths->count]))
            return ch_fail(err, "the path \"%.200s\" %s", path,
                           fault ? fault : "has a % that starts no escape");
        ch_strvec_push(paths, path);
    }
    return 0;
}

static int take_paths(rule *item, const char *const *paths, ch_error *err)
{
    if (parse_paths(paths, &item->paths, &item->patterns, err) < 0)
        return -1;
    CH_EACH_STRING (path, ch_strvec_list(&item->paths))
        if (item->tunnel && !ch_equal(path, "/*"))
            return ch_fail(err, "a tunnel is not read, so it cannot be limited to paths");
    return 0;
}

static int take_methods(rule *item, const char *const *methods, ch_error *err)
{
    CH_EACH_STRING (given, methods) {
        char *method = ch_copy(given), *at = method;
        ch_strvec_adopt(&item->methods, method);
        for (; isalpha((unsigned char)*at) || *at == '-'; at++)
            *at = (char)toupper((unsigned char)*at);
        if (*at || at == method)
            return ch_fail(err, "\"%.50s\" is not a method; leave \"methods\" out for any", given);
        if (item->tunnel)
            return ch_fail(err, "a tunnel is not read, so it cannot be limited to methods");
    }
    return 0;
}

static int take_ports(rule *item, const char *const *ports, ch_error *err)
{
    CH_EACH_STRING (given, ports) {
        uint64_t port;
        if (!ch_parse_number(given, UINT16_MAX, &port) || !port)
            return ch_fail(err, "the port %.50s is not a number from 1 to 65535", given);
        ch_strvec_pushf(&item->ports, "%u", (unsigned)port);
    }
    return 0;
}

int rules_add(rule_set *set, const ch_rule *given, ch_error *err)
{
    CH_CLEANUP(rule_free)
    rule item = {.host = given->host ? host_pattern_normalise(given->host) : NULL,
                 .insecure = given->insecure,
                 .tunnel = given->tunnel && !given->deny,
                 .deny = given->deny,
                 .essential = ch_equal(given->entry.role, CH_ROLE_ESSENTIAL),
                 .origin = ch_copy(given->entry.origin),
                 .layer = given->entry.layer};
    if (!given->host)
        return ch_fail(err, "a rule needs a \"host\"");
    if (!item.host)
        return ch_fail(err,
                       "\"%.300s\" is not a host; write example.com, *.example.com or *, with no "
                       "scheme or path, and put a port in \"ports\"",
                       given->host);
    bool whole = (item.deny || item.tunnel) && !ch_list_count(given->paths);
    if (take_paths(&item, whole ? CH_LIST("/*") : given->paths, err) < 0 ||
        take_methods(&item, given->methods, err) < 0 || take_ports(&item, given->ports, err) < 0)
        return ch_fail_within(err, "the rule for %s", item.host);
    if ((set->path_count += item.paths.count + !item.paths.count) > RULE_PATH_LIMIT)
        return ch_fail(err, "the rules have more than the limit of %d paths", RULE_PATH_LIMIT);
    /* The array doubles whenever its count reaches a power of two. */
    if (!(set->count & (set->count - 1)))
        set->items = ch_resize(set->items, set->count ? 2 * set->count : 1, sizeof item);
    set->items[set->count++] = item;
    item = (rule){0};
    return 0;
}

static bool is_repository(const char *text)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    const char *slash = text + strspn(text, plain);
    return !*text || ch_equal(text, ORIGIN_REPOSITORY) ||
           (slash > text && *slash == '/' && slash[1] && !slash[1 + strspn(slash + 1, plain)]);
}

static int take_graphql(rule *item, const cJSON *given, ch_error *err)
{
    static const char name[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    const char *repository = json_string(given, "repository");
    CH_AUTO_STRVEC ch_strvec mutations = {0};
    json_strings(given, "mutations", &mutations);
    ch_strvec_sort(&mutations);
    CH_EACH_STRING (mutation, ch_strvec_list(&mutations))
        if (!ch_equal(mutation, "*") && (!*mutation || mutation[strspn(mutation, name)]))
            return ch_fail(err,
                           "\"%.100s\" is not the name of a mutation, such as addComment, or *",
                           mutation);
    if (repository && !is_repository(repository))
        return ch_fail(err, "the repository \"%.100s\" is not OWNER/NAME", repository);
    item->graphql = cJSON_CreateObject();
    json_set(item->graphql, "mutations", json_from_list(ch_strvec_list(&mutations)));
    if (repository)
        cJSON_AddStringToObject(item->graphql, "repository", repository);
    return 0;
}

int rules_add_exceptions(rule_set *set, const char *const *paths, const cJSON *graphql,
                         ch_error *err)
{
    rule *item = &set->items[set->count - 1];
    if ((set->path_count += ch_list_count(paths)) > RULE_PATH_LIMIT)
        return ch_fail(err, "the rules have more than the limit of %d paths", RULE_PATH_LIMIT);
    if (parse_paths(paths, &item->except_paths, &item->except_patterns, err) < 0 ||
        (graphql && take_graphql(item, graphql, err) < 0))
        return ch_fail_within(err, "the rule for %s", item->host);
    return 0;
}

/* Call it right after rules_add() has added `given`. */
static int add_exceptions(rule_set *set, const ch_rule *given, const cJSON *item,
                          const cJSON *graphql, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec paths = {0};
    json_strings(item, "except_paths", &paths);
    if (!graphql && !paths.count)
        return 0;
    if (paths.count && !given->deny)
        return ch_fail(err, "only a denied rule takes \"except_paths\"; add one for those paths");
    if (!given->deny && (given->tunnel || !ch_list_count(given->paths)))
        return ch_fail(err, "a rule with \"graphql\" needs paths, and cannot be a tunnel");
    ch_rule denial = {.host = given->host, .paths = given->paths, .deny = true};
    if (!given->deny && rules_add(set, &denial, err) < 0)
        return -1;
    return rules_add_exceptions(set, ch_strvec_list(&paths), graphql, err);
}

int rules_add_json(rule_set *set, const json_document *document, const cJSON *item, bool deny,
                   ch_error *err)
{
    const cJSON *graphql = cJSON_GetObjectItem(item, "graphql");
    if (cJSON_IsNull(graphql))
        graphql = NULL;
    if (json_check_fields(document, item, rule_fields, err) < 0 ||
        (graphql && json_check_fields(document, graphql, graphql_fields, err) < 0))
        return -1;
    CH_AUTO_STRVEC ch_strvec paths = {0}, methods = {0}, ports = {0};
    json_strings(item, "allowed_paths", &paths);
    json_strings(item, "paths", &paths);
    json_strings(item, "methods", &methods);
    JSON_EACH (port, cJSON_GetObjectItem(item, "ports"))
        ch_strvec_adopt(&ports, cJSON_PrintUnformatted(port));
    CH_EACH_STRING (key, CH_LIST("methods", "ports"))
        if (cJSON_IsArray(cJSON_GetObjectItem(item, key)) &&
            !json_first(cJSON_GetObjectItem(item, key)))
            return json_fail(document, item, err, "\"%s\" is empty; leave it out for the default",
                             key);
    ch_rule given = {.host = json_string(item, "host"),
                     .paths = ch_strvec_list(&paths),
                     .methods = ch_strvec_list(&methods),
                     .ports = ch_strvec_list(&ports),
                     .insecure = json_boolean(item, "allow_insecure", false),
                     .tunnel = json_boolean(item, "tunnel", false),
                     .deny = deny};
    size_t index = set->count;
    if (rules_add(set, &given, err) < 0 || add_exceptions(set, &given, item, graphql, err) < 0)
        return ch_fail_within(err, "line %d", json_line(document, item));
    set->items[index].extends = json_boolean(item, "extends_defaults", false);
    return 0;
}

static const char *list_name(bool deny)
{
    return deny ? "denied_rules" : "allowed_rules";
}

int rules_read(rule_set *set, const json_document *document, const cJSON *object, ch_error *err)
{
    for (int deny = 0; deny <= 1; deny++)
        JSON_EACH (item, cJSON_GetObjectItem(object, list_name(deny)))
            if (rules_add_json(set, document, item, deny, err) < 0)
                return -1;
    return 0;
}

cJSON *rule_json(const rule *item)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "host", item->host);
    json_set(object, item->deny ? "paths" : "allowed_paths",
             json_from_list(ch_strvec_list(&item->paths)));
    if (item->methods.count)
        json_set(object, "methods", json_from_list(ch_strvec_list(&item->methods)));
    CH_EACH_STRING (port, ch_strvec_list(&item->ports))
        cJSON_AddItemToArray(json_array_at(object, "ports"), cJSON_Parse(port));
    if (item->insecure)
        cJSON_AddTrueToObject(object, "allow_insecure");
    if (item->tunnel)
        cJSON_AddTrueToObject(object, "tunnel");
    if (item->extends)
        cJSON_AddTrueToObject(object, "extends_defaults");
    if (item->except_paths.count)
        json_set(object, "except_paths", json_from_list(ch_strvec_list(&item->except_paths)));
    if (item->graphql)
        json_set(object, "graphql", cJSON_Duplicate(item->graphql, true));
    return object;
}

void rules_write(const rule_set *set, cJSON *object)
{
    EACH_RULE (item, set)
        cJSON_AddItemToArray(json_array_at(object, list_name(item->deny)), rule_json(item));
}

ch_rule rule_entry(const rule *item)
{
    return (ch_rule){CH_ENTRY(ch_rule),
                     .entry.layer = item->layer,
                     .entry.origin = item->origin,
                     .host = item->host,
                     .paths = ch_strvec_list(&item->paths),
                     .methods = ch_strvec_list(&item->methods),
                     .ports = ch_strvec_list(&item->ports),
                     .insecure = item->insecure,
                     .tunnel = item->tunnel,
                     .deny = item->deny};
}

static void add_part(ch_strvec *parts, const char *label, const ch_strvec *words)
{
    CH_AUTO char *joined = ch_list_join(ch_strvec_list(words), ", ");
    if (words->count)
        ch_strvec_pushf(parts, "%s%s", label, joined);
}

static void add_graphql_part(ch_strvec *parts, const cJSON *graphql)
{
    const char *repository = json_string(graphql, "repository");
    CH_AUTO_STRVEC ch_strvec mutations = {0};
    json_strings(graphql, "mutations", &mutations);
    add_part(parts, "except GraphQL queries and the mutations ", &mutations);
    if (!mutations.count)
        ch_strvec_push(parts, "except GraphQL queries");
    if (repository)
        ch_strvec_pushf(parts, "those only on %s", *repository ? repository : "no repository");
}

char *rule_text(const rule *item)
{
    CH_AUTO_STRVEC ch_strvec parts = {0};
    add_part(&parts, "", &item->methods);
    if (item->tunnel || !item->paths.count)
        ch_strvec_push(&parts, item->tunnel ? "as an unread tunnel" : "no paths");
    else
        add_part(&parts, "", &item->paths);
    add_part(&parts, "port ", &item->ports);
    add_part(&parts, "except ", &item->except_paths);
    if (item->graphql)
        add_graphql_part(&parts, item->graphql);
    if (item->insecure && !item->deny)
        ch_strvec_push(&parts, "plain HTTP too");
    CH_AUTO char *details = ch_list_join(ch_strvec_list(&parts), "; ");
    return ch_format("%s (%s)", item->host, details);
}

void rules_free(rule_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        rule_free(&set->items[i]);
    free(set->items);
    *set = (rule_set){0};
}
