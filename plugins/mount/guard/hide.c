/* First finds the host's paths that the rules match, then hides each in every mount that has it. */
#include "common/git/glob.h"
#include "common/tree/hidden.h"
#include "common/tree/search.h"
#include "mount/guard/guard.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    MATCH_LIMIT = 1000 /* each is a mount */
};

typedef struct rule {
    const ch_hide *hide;
    char *pattern; /* absolute, and resolved up to its first wildcard */
    bool everywhere;
} rule;

typedef struct match {
    char *path; /* in a copy, the path that it stands for */
    const rule *rule;
} match;

typedef struct hiding {
    const ch_host *host;
    ch_plan *plan;
    rule *rules;
    size_t rule_count;
    match matches[MATCH_LIMIT];
    size_t match_count;
    const ch_mount *searched;
    const rule **searching; /* by the index of the search's pattern */
} hiding;

static void free_hiding(hiding *h)
{
    for (size_t i = 0; i < h->rule_count; i++)
        free(h->rules[i].pattern);
    for (size_t i = 0; i < h->match_count; i++)
        free(h->matches[i].path);
    free(h->rules);
}

static const char *known_as(const ch_mount *mount)
{
    return mount->stands_for ? mount->stands_for : mount->source;
}

static bool has_role(const ch_mount *mount, const char *const *roles)
{
    return mount->entry.role && ch_list_has(roles, mount->entry.role);
}

static bool can_hide_in(const ch_mount *mount)
{
    return mount->access != CH_ACCESS_HIDDEN &&
           !has_role(mount, CH_LIST(CH_ROLE_LAUNCHER, CH_ROLE_HOME, CH_ROLE_AGENT));
}

static void add_rules(hiding *h, const ch_hide *hide)
{
    CH_AUTO_STRVEC ch_strvec patterns = {0};
    tree_hide_patterns(h->host, hide, &patterns);
    CH_EACH_STRING (pattern, ch_strvec_list(&patterns)) {
        /* Its first name has a wildcard. One with a backslash is a quoted, literal name. */
        bool everywhere = strcspn(pattern + 1, "*?[") < strcspn(pattern + 1, "/\\");
        h->rules = ch_resize(h->rules, h->rule_count + 1, sizeof *h->rules);
        h->rules[h->rule_count++] = (rule){hide, ch_copy(pattern), everywhere};
    }
}

static int add_match(hiding *h, const char *path, const rule *by, ch_error *err)
{
    for (size_t i = 0; i < h->match_count; i++) {
        if (ch_equal(h->matches[i].path, path)) {
            if (by->hide->entry.layer > h->matches[i].rule->hide->entry.layer)
                h->matches[i].rule = by;
            return 0;
        }
    }
    if (h->match_count == MATCH_LIMIT)
        return ch_fail(err, "%s: with %s, more than %d paths are hidden; hide their folder instead",
                       by->hide->entry.origin, by->hide->pattern, MATCH_LIMIT);
    h->matches[h->match_count++] = (match){ch_copy(path), by};
    return 0;
}

/* A link hides what it leads to. A folder that cannot be searched is hidden whole, since the
 * sandbox may have closed it in an earlier run, and could open it again. */
static int on_finding(void *data, tree_finding finding, const char *path, size_t pattern,
                      ch_error *err)
{
    hiding *h = data;
    if (finding == TREE_NO_FOLDER)
        return 0;
    CH_AUTO char *found = ch_path_join(h->searched->source, path);
    CH_AUTO char *real = ch_path_resolve(found);
    const char *rest = ch_path_below(real, h->searched->source);
    CH_AUTO char *known = rest ? ch_path_join(known_as(h->searched), rest) : ch_copy(real);
    return add_match(h, known, h->searching[pattern], err);
}

static int search_mount(hiding *h, const ch_mount *mount, ch_error *err)
{
    CH_AUTO const char **patterns = ch_alloc((h->rule_count + 1) * sizeof(const char *));
    CH_AUTO const rule **rules = ch_alloc(h->rule_count * sizeof(const rule *));
    size_t count = 0;
    /* The search names the first pattern that matches, which must be of the highest layer. */
    for (int layer = CH_LAYER_POLICY; layer >= 0; layer--) {
        for (const rule *at = h->rules; at < h->rules + h->rule_count; at++) {
            if ((int)at->hide->entry.layer == layer && (!at->everywhere || tree_is_users(mount))) {
                patterns[count] = at->pattern;
                rules[count++] = at;
            }
        }
    }
    h->searched = mount;
    h->searching = rules;
    tree_search search = {mount->source, known_as(mount), patterns, on_finding, h};
    int result = tree_run_search(&search, err);
    h->searching = NULL;
    return result;
}

static int refuse(const ch_mount *mount, const rule *by, ch_error *err)
{
    const ch_hide *hide = by->hide;
    return ch_fail(err, "%s cannot be mounted: %s hides %s%s", known_as(mount), hide->entry.origin,
                   hide->pattern,
                   hide->entry.layer == CH_LAYER_POLICY ? " (the policy's rule \"hide\")"
                                                        : "; start elsewhere, or remove that rule");
}

/* Whether the rule matches a folder above the path. One for every mount starts at its base. */
static bool matches_above(const rule *by, const char *path)
{
    const char *base = by->hide->base;
    bool bounded = by->everywhere && by->hide->entry.layer != CH_LAYER_POLICY;
    CH_AUTO char *folder = ch_copy(path);
    for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
        *slash = '\0';
        const char *rest = base ? ch_path_below(folder, base) : NULL;
        if ((!bounded || (rest && *rest)) && git_glob_match(by->pattern, folder))
            return true;
    }
    return false;
}

/* The deeper rule wins, so what the user mounts from inside a hidden folder shows. That is no way
 * round the policy, nor round a project's rule for one who merely starts further down. */
static int judge_depth(const hiding *h, const ch_mount *mount, ch_error *err)
{
    if (has_role(mount, CH_LIST(CH_ROLE_STATE, CH_ROLE_SYSTEM, CH_ROLE_COVER)))
        return 0;
    for (const rule *by = h->rules; by < h->rules + h->rule_count; by++) {
        ch_layer layer = by->hide->entry.layer;
        bool unasked = mount->entry.layer == CH_LAYER_DEFAULT;
        bool binding = layer == CH_LAYER_POLICY || (layer == CH_LAYER_PARENT && unasked);
        if (!binding || !matches_above(by, known_as(mount)))
            continue;
        if (tree_is_asked_for(mount))
            return refuse(mount, by, err);
        h->host->remove(h->plan, &mount->entry);
        break;
    }
    return 0;
}

static bool is_incidental(const ch_mount *mount)
{
    return has_role(mount, CH_LIST(CH_ROLE_COVER, TREE_ROLE_REPOSITORY));
}

/* Whether a mount inside the hidden folder shows the path all the same. */
static bool shows_again(const hiding *h, const char *folder, const char *path)
{
    CH_EACH (ch_mount, mount, h->host, h->plan) {
        const char *rest = ch_path_below(mount->target, folder);
        if (rest && *rest && !is_incidental(mount) && ch_path_below(path, mount->target))
            return true;
    }
    return false;
}

/* Covers and the like that lie in a hidden folder would show parts of it again. */
static void drop_covers_in(const hiding *h, const char *target)
{
    CH_EACH (ch_mount, mount, h->host, h->plan) {
        const char *rest = ch_path_below(mount->target, target);
        if (rest && *rest && is_incidental(mount) && mount->access != CH_ACCESS_HIDDEN &&
            !shows_again(h, target, mount->target))
            h->host->remove(h->plan, &mount->entry);
    }
}

static int hide_in(const hiding *h, const ch_mount *mount, const match *found, ch_error *err)
{
    const char *rest = ch_path_below(found->path, known_as(mount));
    CH_AUTO char *source = rest ? ch_path_join(mount->source, rest) : NULL;
    CH_AUTO char *real = source ? realpath(source, NULL) : NULL;
    CH_AUTO char *target = real ? tree_target_through(h->host, h->plan, mount, source) : NULL;
    const ch_entry *cause = &found->rule->hide->entry;
    if (!target || !ch_equal(real, source) || (!*rest && mount->entry.layer > cause->layer))
        return 0;
    if (!*rest && has_role(mount, CH_LIST(CH_ROLE_WORKSPACE)))
        return refuse(mount, found->rule, err);
    ch_mount hidden = {CH_ENTRY(ch_mount),
                       .entry.layer = cause->layer,
                       .entry.origin = cause->origin,
                       .entry.role = CH_ROLE_COVER,
                       .source = source,
                       .target = target,
                       .access = CH_ACCESS_HIDDEN};
    ch_strvec_push(&((guard_state *)h->host->state)->hidden, source);
    drop_covers_in(h, target);
    return *rest ? h->host->add(h->host, h->plan, &hidden.entry, err)
                 : h->host->replace(h->host, h->plan, &mount->entry, &hidden.entry, err);
}

static int by_path(const void *left, const void *right)
{
    return strcmp(((const match *)left)->path, ((const match *)right)->path);
}

int hide_expand(const ch_host *host, ch_plan *plan, ch_error *err)
{
    if (!CH_FIRST(ch_hide, host, plan))
        return 0;
    CH_CLEANUP(free_hiding) hiding h = {.host = host, .plan = plan};
    CH_EACH (ch_hide, hide, host, plan)
        add_rules(&h, hide);
    CH_EACH (ch_mount, mount, host, plan)
        if (can_hide_in(mount) && judge_depth(&h, mount, err) < 0)
            return -1;
    CH_EACH (ch_mount, mount, host, plan)
        if (can_hide_in(mount) && !has_role(mount, CH_LIST(CH_ROLE_COVER)) &&
            search_mount(&h, mount, err) < 0)
            return -1;
    /* Folders come before what is in them, which then needs no mount of its own. */
    qsort(h.matches, h.match_count, sizeof *h.matches, by_path);
    for (size_t i = 0; i < h.match_count; i++)
        CH_EACH (ch_mount, mount, host, plan)
            if (can_hide_in(mount) && hide_in(&h, mount, &h.matches[i], err) < 0)
                return -1;
    return 0;
}
