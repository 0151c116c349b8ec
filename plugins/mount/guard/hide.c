/* Turns the plan's hide rules (ch_hide) into mounts. It first finds the host paths that the rules
 * match, and then adds a hidden mount wherever the sandbox would see one of them. */
#include "common/git/glob.h"
#include "common/tree/hidden.h"
#include "common/tree/search.h"
#include "mount/guard/guard.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    MATCH_LIMIT = 1000 /* each match becomes a mount */
};

typedef struct rule {
    const ch_hide *hide;
    char *pattern;   /* absolute, and resolved up to its first wildcard */
    bool everywhere; /* it starts with a wildcard, and so applies in each of the user's mounts */
} rule;

typedef struct match {
    char *path; /* on the host; for a match in a private copy, the path of the original */
    const rule *rule;
} match;

typedef struct hiding {
    const ch_host *host;
    ch_plan *plan;
    rule *rules;
    size_t rule_count;
    match matches[MATCH_LIMIT];
    size_t match_count;
    const ch_mount *searched; /* the mount that is being searched */
    const rule **searching;   /* the rule of each pattern in that search */
} hiding;

static void free_hiding(hiding *h)
{
    for (size_t i = 0; i < h->rule_count; i++)
        free(h->rules[i].pattern);
    for (size_t i = 0; i < h->match_count; i++)
        free(h->matches[i].path);
    free(h->rules);
}

static const char *original_path(const ch_mount *mount)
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
        /* Whether the first path component has a wildcard. A backslash before it means that the
         * component is an escaped literal name. */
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

/* Records one result of the search. If a symlink matches, its target is hidden. A folder that
 * cannot be read is hidden whole, since a sandbox may have removed its permissions in an earlier
 * run, and could restore them. */
static int on_finding(void *data, tree_finding finding, const char *path, size_t pattern,
                      ch_error *err)
{
    hiding *h = data;
    if (finding == TREE_NO_FOLDER)
        return 0;
    CH_AUTO char *found = ch_path_join(h->searched->source, path);
    CH_AUTO char *real = ch_path_resolve(found);
    const char *rest = ch_path_below(real, h->searched->source);
    CH_AUTO char *known = rest ? ch_path_join(original_path(h->searched), rest) : ch_copy(real);
    return add_match(h, known, h->searching[pattern], err);
}

static int search_mount(hiding *h, const ch_mount *mount, ch_error *err)
{
    CH_AUTO const char **patterns = ch_alloc((h->rule_count + 1) * sizeof(const char *));
    CH_AUTO const rule **rules = ch_alloc(h->rule_count * sizeof(const rule *));
    size_t count = 0;
    /* The search reports the first pattern that matches, so the highest layer goes first. */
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
    tree_search search = {mount->source, original_path(mount), patterns, on_finding, h};
    int result = tree_run_search(&search, err);
    h->searching = NULL;
    return result;
}

static int refuse(const ch_mount *mount, const rule *by, ch_error *err)
{
    const ch_hide *hide = by->hide;
    return ch_fail(err, "%s cannot be mounted: %s hides %s%s", original_path(mount),
                   hide->entry.origin, hide->pattern,
                   hide->entry.layer == CH_LAYER_POLICY ? " (the policy's rule \"hide\")"
                                                        : "; start elsewhere, or remove that rule");
}

/* Whether the rule matches an ancestor folder of `path`. For an `everywhere` rule that is not the
 * policy's, only the ancestors below the rule's base folder count. */
static bool matches_above(const rule *by, const char *path)
{
    const char *base = by->hide->base;
    bool only_below_base = by->everywhere && by->hide->entry.layer != CH_LAYER_POLICY;
    CH_AUTO char *folder = ch_copy(path);
    for (char *slash; (slash = strrchr(folder, '/')) && slash != folder;) {
        *slash = '\0';
        const char *rest = base ? ch_path_below(folder, base) : NULL;
        if ((!only_below_base || (rest && *rest)) && git_glob_match(by->pattern, folder))
            return true;
    }
    return false;
}

/* Checks a mount whose source is inside a hidden folder. Normally the more specific path wins, and
 * the mount is visible. But the policy's rules always win, and a parent folder's rules win over a
 * default mount, so that starting in a hidden subfolder does not expose it. Such a mount is an
 * error if the user chose it, and is dropped if a plugin added it. */
static int check_mount_in_hidden_folder(const hiding *h, const ch_mount *mount, ch_error *err)
{
    if (has_role(mount, CH_LIST(CH_ROLE_STATE, CH_ROLE_SYSTEM, CH_ROLE_COVER)))
        return 0;
    for (const rule *by = h->rules; by < h->rules + h->rule_count; by++) {
        ch_layer layer = by->hide->entry.layer;
        bool is_default = mount->entry.layer == CH_LAYER_DEFAULT;
        bool rule_wins = layer == CH_LAYER_POLICY || (layer == CH_LAYER_PARENT && is_default);
        if (!rule_wins || !matches_above(by, original_path(mount)))
            continue;
        if (tree_is_asked_for(mount))
            return refuse(mount, by, err);
        h->host->remove(h->plan, &mount->entry);
        break;
    }
    return 0;
}

/* Whether a plugin added the mount only to protect or complete another one. */
static bool is_incidental(const ch_mount *mount)
{
    return has_role(mount, CH_LIST(CH_ROLE_COVER, TREE_ROLE_REPOSITORY));
}

/* Whether `path` is still visible, through a mount inside the hidden folder that is not
 * incidental. */
static bool shows_again(const hiding *h, const char *folder, const char *path)
{
    CH_EACH (ch_mount, mount, h->host, h->plan) {
        const char *rest = ch_path_below(mount->target, folder);
        if (rest && *rest && !is_incidental(mount) && ch_path_below(path, mount->target))
            return true;
    }
    return false;
}

/* Removes the incidental mounts inside a hidden folder, since they would expose parts of it. */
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
    const char *rest = ch_path_below(found->path, original_path(mount));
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
        if (can_hide_in(mount) && check_mount_in_hidden_folder(&h, mount, err) < 0)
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
