/* The rules in force: the agent's defaults and the user's, with their placeholders filled in. */
#include "airlock.h"

#include "common/git/config.h"
#include "util/text.h"

#define OWNER "{{GITHUB_OWNER}}"
#define REPO "{{GITHUB_REPO}}"

/* The project's repository on GitHub, looked for when a rule first needs it. */
typedef struct origin {
    bool sought;
    ch_strvec parts; /* the owner and the name, or nothing */
} origin;

/* Whether the name has only safe characters, and is not made only of dots. */
static bool is_plain_name(const char *name)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    return !name[strspn(name, allowed)] && name[strspn(name, ".")];
}

/* Whether a remote's host is GitHub. An SSH alias such as github-work counts. A remote on another
 * service must not, since its owner/name could be a stranger's repository on GitHub. */
static bool is_github(const char *authority)
{
    const char *at = strrchr(authority, '@'), *start = at ? at + 1 : authority;
    CH_AUTO char *name = ch_lower(ch_copy_n(start, strcspn(start, ":")));
    return strstr(name, "github") || ch_has_suffix(name, ".ghe.com") ||
           ch_equal_any_case(name, ch_getenv("GH_HOST"));
}

/* Reads scheme://host/owner/name or user@host:owner/name. */
static void parse_remote(const char *remote, ch_strvec *parts)
{
    const char *scheme = strstr(remote, "://"), *start = scheme ? scheme + 3 : remote;
    size_t length = strcspn(start, scheme ? "/" : ":/");
    CH_AUTO char *authority = ch_copy_n(start, length);
    if (start[length] != (scheme ? '/' : ':') || !is_github(authority))
        return;
    ch_strvec_split(parts, start + length + 1, "/");
    if (parts->count == 2 && ch_has_suffix(parts->items[1], ".git"))
        *strrchr(parts->items[1], '.') = '\0';
    if (parts->count != 2 || !is_plain_name(parts->items[0]) || !is_plain_name(parts->items[1]))
        ch_strvec_free(parts);
}

static int find_origin(const ch_host *host, origin *found, ch_error *err)
{
    GIT_AUTO_REPOSITORY git_repository repository = {0};
    GIT_AUTO_CONFIG git_config config = {0};
    found->sought = true;
    int exists = git_repository_find(host->paths->current, &repository, err);
    if (exists < 0 || (exists && git_config_load(&config, host->paths->home, &repository, err) < 0))
        return -1;
    CH_AUTO char *remote = git_config_remote_url(&config, "origin");
    if (remote)
        parse_remote(remote, &found->parts);
    CH_AUTO char *name = ch_list_join(ch_strvec_list(&found->parts), "/");
    return host->pin(host,
                     &(ch_pin){sizeof(ch_pin),
                               "the origin remote, which Airlock lets the sandbox use,",
                               *name ? name : "no repository on GitHub"},
                     err);
}

static void expand_path(const char *path, const origin *found, ch_strvec *paths)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (strstr(path, "{{") && !found->parts.count)
        return;
    for (const char *at = path, *rest; *at; at = rest) {
        if ((rest = ch_skip_prefix(at, OWNER))) {
            ch_strbuf_puts(&text, found->parts.items[0]);
        } else if ((rest = ch_skip_prefix(at, REPO))) {
            ch_strbuf_puts(&text, found->parts.items[1]);
        } else {
            ch_strbuf_add(&text, at, 1);
            rest = at + 1;
        }
    }
    if (!ch_has_suffix(path, "}}*")) {
        ch_strvec_push(paths, text.data);
        return;
    }
    /* A placeholder is a whole segment: "app*" must not take in "app-secrets". */
    ch_strbuf_truncate(&text, text.length - 1);
    CH_EACH_STRING (end, ch_has_suffix(path, REPO "*") ? CH_LIST("", "/*", ".git", ".git/*")
                                                       : CH_LIST("", "/*"))
        ch_strvec_pushf(paths, "%s%s", text.data, end);
}

static int expand_paths(const ch_host *host, const char *const *given, origin *found,
                        ch_strvec *paths, ch_error *err)
{
    CH_EACH_STRING (path, given) {
        if (strstr(path, "{{") && !found->sought && find_origin(host, found, err) < 0)
            return -1;
        expand_path(path, found, paths);
    }
    return 0;
}

static int add_exceptions(const ch_host *host, const rule *item, origin *found, ch_error *err)
{
    airlock *state = host->state;
    CH_AUTO_STRVEC ch_strvec paths = {0}, repository = {0};
    CH_AUTO_JSON cJSON *graphql = cJSON_Duplicate(item->graphql, true);
    bool of_origin = ch_equal(json_string(graphql, "repository"), ORIGIN_REPOSITORY);
    if (expand_paths(host, ch_strvec_list(&item->except_paths), found, &paths, err) < 0 ||
        (of_origin && expand_paths(host, CH_LIST(ORIGIN_REPOSITORY), found, &repository, err) < 0))
        return -1;
    if (of_origin)
        json_set(graphql, "repository",
                 cJSON_CreateString(repository.count ? repository.items[0] : ""));
    return rules_add_exceptions(&state->rules, ch_strvec_list(&paths), graphql, err);
}

static int put_in_force(const ch_host *host, const rule *item, origin *found, ch_error *err)
{
    airlock *state = host->state;
    CH_AUTO_STRVEC ch_strvec paths = {0};
    if (expand_paths(host, ch_strvec_list(&item->paths), found, &paths, err) < 0)
        return -1;
    if (!paths.count)
        return 0;
    ch_rule expanded = rule_entry(item);
    expanded.paths = ch_strvec_list(&paths);
    if (rules_add(&state->rules, &expanded, err) < 0)
        return -1;
    return item->deny ? add_exceptions(host, item, found, err) : 0;
}

/* Whether the user's file drops this default rule. A denied rule is never dropped, since it keeps a
 * broad allowing rule from giving the sandbox all that the token can do. */
static bool is_replaced(const rule *item, const network_file *file)
{
    return !item->deny && (!file->switches.inherit ||
                           (!item->essential && network_file_replacer(file, item->host)));
}

static void origin_free(origin *found)
{
    ch_strvec_free(&found->parts);
}

int rules_put_in_force(const ch_host *host, ch_plan *plan, ch_error *err)
{
    airlock *state = host->state;
    AUTO_RULES rule_set defaults = {0};
    CH_CLEANUP(origin_free) origin found = {0};
    CH_EACH (ch_rule, given, host, plan) {
        bool expected = given->deny && ch_equal(given->entry.role, CH_ROLE_EXPECTED);
        if (rules_add(expected ? &state->expected : &defaults, given, err) < 0)
            return ch_fail_within(err, "%s", given->entry.origin);
        host->remove(plan, &given->entry);
    }
    rules_free(&state->rules);
    EACH_RULE (item, &defaults)
        if (!is_replaced(item, &state->file) && put_in_force(host, item, &found, err) < 0)
            return -1;
    EACH_RULE (item, &state->file.rules)
        if (put_in_force(host, item, &found, err) < 0)
            return -1;
    EACH_RULE (item, &state->unsaved)
        if (put_in_force(host, item, &found, err) < 0)
            return -1;
    AUTO_RULES rule_set github = {0};
    if (github_denials(&state->file, &defaults, &github, err) < 0)
        return -1;
    EACH_RULE (item, &github)
        if (put_in_force(host, item, &found, err) < 0)
            return -1;
    EACH_RULE (item, &state->rules) {
        ch_rule entry = rule_entry(item);
        /* The plan cannot express a denial's exceptions, and would show it as total. */
        if (!item->graphql && !item->except_paths.count &&
            host->add(host, plan, &entry.entry, err) < 0)
            return -1;
    }
    return 0;
}
