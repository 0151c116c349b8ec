/* Decides whether the rules allow a request. The order of the rules never changes that. */
#include "address.h"
#include "rules.h"
#include "util/text.h"

/* The first check of a rule that a request fails. Of all rules, the one that matches furthest gives
 * the reason that the user sees. */
typedef enum fit {
    FIT_NO_HOST,
    FIT_NO_SCHEME,
    FIT_NO_PORT,
    FIT_NO_PATH,
    FIT_NO_METHOD,
    FIT_WHOLE,
} fit;

static const char *const reasons[] = {
    [FIT_NO_HOST] = "no rule allows this host",
    [FIT_NO_SCHEME] = "no rule for this host allows plain HTTP",
    [FIT_NO_PORT] = "no rule for this host allows this port",
    [FIT_NO_PATH] = "no rule for this host allows this path",
    [FIT_NO_METHOD] = "no rule for this path allows this method",
    [FIT_WHOLE] = "a rule allows it",
};

static bool has_port(const rule *item, uint16_t port)
{
    if (!item->ports.count)
        return item->deny || port == 443 || (port == 80 && item->insecure);
    char digits[8];
    (void)snprintf(digits, sizeof digits, "%u", port);
    return ch_list_has(ch_strvec_list(&item->ports), digits);
}

static bool has_path(const rule *item, const url_path *path)
{
    for (size_t i = 0; i < item->except_paths.count; i++)
        if (path_matches(&item->except_patterns[i], path, false))
            return false;
    for (size_t i = 0; i < item->paths.count; i++)
        if (path_matches(&item->patterns[i], path, item->deny))
            return true;
    return false;
}

static fit fit_of(const rule *item, const char *method, const url *target)
{
    if (!host_matches(item->host, target->host))
        return FIT_NO_HOST;
    if (!target->secure && !item->insecure && !item->deny)
        return FIT_NO_SCHEME;
    if (!has_port(item, target->port))
        return FIT_NO_PORT;
    if (!has_path(item, &target->path))
        return FIT_NO_PATH;
    if (item->methods.count && !ch_list_has(ch_strvec_list(&item->methods), method))
        return FIT_NO_METHOD;
    return FIT_WHOLE;
}

bool rule_matches(const rule *item, const char *method, const url *target)
{
    return fit_of(item, method, target) == FIT_WHOLE;
}

static bool is_exact(const rule *item)
{
    return *item->host != '*';
}

static void allow_by(verdict *result, const rule *item)
{
    if (!result->named)
        *result = (verdict){true, item, reasons[FIT_WHOLE], is_exact(item), result->graphql};
}

verdict rules_judge(const rule_set *set, const char *method, const url *target)
{
    verdict result = {0};
    fit best = FIT_NO_HOST;
    EACH_RULE (item, set) {
        fit reached = fit_of(item, method, target);
        if (reached == FIT_WHOLE && item->graphql)
            result.graphql = item;
        else if (reached == FIT_WHOLE && item->deny)
            return (verdict){.rule = item, .why = "a denied rule matches it"};
        else if (reached == FIT_WHOLE)
            allow_by(&result, item);
        else if (!item->deny && reached > best)
            best = reached;
    }
    if (!result.allowed)
        result.why = reasons[best];
    return result;
}

/* A host is intercepted despite a tunnel rule in two cases: a denied rule applies to it, or the
 * tunnel rule is a wildcard and the host has rules of its own, and so perhaps a secret. */
verdict rules_judge_tunnel(const rule_set *set, const url *target)
{
    verdict result = {0};
    bool denied = false, has_own_rules = false;
    EACH_RULE (item, set) {
        if (!host_matches(item->host, target->host) || !has_port(item, target->port))
            continue;
        if (item->tunnel)
            allow_by(&result, item);
        denied |= item->deny;
        has_own_rules |= !item->tunnel && is_exact(item);
    }
    return denied || (has_own_rules && !result.named) ? (verdict){0} : result;
}

bool rules_allow_port(const rule_set *set, const url *target)
{
    EACH_RULE (item, set)
        if (!item->deny && host_matches(item->host, target->host) && has_port(item, target->port))
            return true;
    return false;
}

bool rules_name_address(const rule_set *set, const char *address, const url *target)
{
    bool loopback = ch_equal(address, "127.0.0.1") || ch_equal(address, "::1");
    if (loopback && ch_equal(target->host, "localhost"))
        address = target->host;
    EACH_RULE (item, set)
        if (!item->deny && item->paths.count && ch_equal(item->host, address) &&
            has_port(item, target->port))
            return true;
    return false;
}

static bool is_subset(const ch_strvec *part, const ch_strvec *whole)
{
    CH_EACH_STRING (word, ch_strvec_list(part))
        if (!ch_list_has(ch_strvec_list(whole), word))
            return false;
    return true;
}

/* Whether one of the rule's paths covers `path`. Comparing prefixes is skipped where it could
 * mislead: if `path` has characters that normalising may change, or the * follows a placeholder's
 * brace. */
static bool covers_path(const rule *wide, const char *path)
{
    CH_EACH_STRING (own, ch_strvec_list(&wide->paths))
        if (ch_equal(own, path) ||
            (ch_has_suffix(own, "*") && !strpbrk(path, ".%;\\") && !strstr(own, "}}*") &&
             !strstr(own, "{*") && !strncmp(own, path, strlen(own) - 1)) ||
            ch_equal(own, "/*"))
            return true;
    return false;
}

bool rule_covers(const rule *wide, const rule *narrow)
{
    /* An exact host may be a private one, which no wildcard reaches. */
    bool host = ch_equal(wide->host, narrow->host) ||
                ((wide->deny || !is_exact(narrow)) && host_matches(wide->host, narrow->host));
    bool ports = narrow->ports.count ? is_subset(&narrow->ports, &wide->ports) : !wide->ports.count;
    bool methods = !wide->methods.count ||
                   (narrow->methods.count && is_subset(&narrow->methods, &wide->methods));
    if (!host || !ports || !methods || wide->deny != narrow->deny ||
        (narrow->insecure && !wide->insecure && !wide->deny) || (narrow->tunnel && !wide->tunnel))
        return false;
    if (!is_subset(&wide->except_paths, &narrow->except_paths) ||
        (wide->graphql && !cJSON_Compare(wide->graphql, narrow->graphql, true)))
        return false;
    CH_EACH_STRING (path, ch_strvec_list(&narrow->paths))
        if (!covers_path(wide, path))
            return false;
    return true;
}

cJSON *rule_proposal(const url *target)
{
    char digits[8];
    (void)snprintf(digits, sizeof digits, "%u", target->port);
    bool plain = target->path.sent && !target->path.ambiguous && !strpbrk(target->path.sent, "*{");
    char all[] = "/*", *paths[] = {plain ? target->path.sent : all, NULL};
    char *ports[] = {digits, NULL};
    rule item = {
        .host = target->host, .paths = {paths, 1}, .insecure = !target->secure, .extends = true};
    if (target->port != (target->secure ? 443 : 80))
        item.ports = (ch_strvec){ports, 1};
    return rule_json(&item);
}

char *rule_argument(const url *target)
{
    CH_AUTO char *authority = url_authority(target, false);
    return ch_format("%s%s", target->secure ? "" : "http://", authority);
}
