#include "mount/undo/helper/scope.h"

#include "common/git/glob.h"
#include "mount/undo/fields.h"
#include "util/path.h"
#include "util/text.h"

#include <fnmatch.h>

void scope_read(scope *result, const ch_strvec *fields, bool in_copy)
{
    *result = (scope){.max_file = field_number(fields, "max_file"),
                      .without_git = field_number(fields, "without_git")};
    field_values(fields, "root", &result->roots);
    field_values(fields, in_copy ? "copy" : "root", &result->locations);
    field_values(fields, "hidden", &result->hidden);
    if (in_copy)
        field_values(fields, "mounted", &result->hidden);
    CH_AUTO_STRVEC ch_strvec rules = {0}, skipped = {0};
    field_values(fields, "hide", &rules);
    CH_EACH_STRING (rule, ch_strvec_list(&rules))
        ch_strvec_push(git_glob_is_pattern(rule) ? &result->hide_globs : &result->hide_paths, rule);
    field_values(fields, "skip", &skipped);
    CH_EACH_STRING (rule, ch_strvec_list(&skipped)) {
        CH_AUTO char *anywhere = ch_format("/**/%s", rule);
        ch_strvec_adopt(&result->skip_globs, ch_path_normalise(anywhere));
    }
    ch_strvec_sort(&result->hidden);
    ch_strvec_sort(&result->hide_paths);
}

void scope_free(scope *item)
{
    ch_strvec *lists[] = {&item->roots,      &item->locations,  &item->hidden,
                          &item->hide_paths, &item->hide_globs, &item->skip_globs};
    for (size_t i = 0; i < CH_COUNT(lists); i++)
        ch_strvec_free(lists[i]);
}

const char *scope_location(const scope *item, const char *root)
{
    for (size_t i = 0; i < item->roots.count && i < item->locations.count; i++)
        if (ch_equal(item->roots.items[i], root))
            return item->locations.items[i];
    return "";
}

static int compare_with_item(const void *text, const void *item)
{
    return strcmp(text, *(const char *const *)item);
}

static bool is_listed(const ch_strvec *sorted, const char *path)
{
    return sorted->count &&
           bsearch(path, sorted->items, sorted->count, sizeof(char *), compare_with_item);
}

/* This runs for every file, so it first compares only the last component of the pattern with the
 * file's name. That is cheap, and rules out nearly every pattern. */
static bool matches_any(const ch_strvec *globs, const char *path, const char *name)
{
    for (size_t i = 0; i < globs->count; i++) {
        const char *last = strrchr(globs->items[i], '/');
        last = last ? last + 1 : "*";
        if ((*last == *name || strchr("*?[\\", *last)) && fnmatch(last, name, 0) == 0 &&
            git_glob_match(globs->items[i], path))
            return true;
    }
    return false;
}

void scope_mark_left_out(const scope *item, const char *path, node *entry)
{
    bool in_git = entry->flags & NODE_IN_GIT_DIR;
    if (is_listed(&item->hidden, path))
        entry->type = NODE_HIDDEN;
    else if (is_listed(&item->hide_paths, path) ||
             (!in_git && matches_any(&item->hide_globs, path, entry->name)))
        entry->type = NODE_MATCHES_HIDE_RULE;
    else if (item->without_git && ch_equal_any_case(entry->name, ".git"))
        entry->type = NODE_REPOSITORY;
    else if (in_git) /* a git dir with files missing would be useless */
        return;
    else if (matches_any(&item->skip_globs, path, entry->name))
        entry->type = NODE_SKIPPED;
    else if (entry->type == NODE_FILE && item->max_file && entry->size > item->max_file)
        entry->type = NODE_TOO_LARGE;
}

bool scope_hides(const scope *item, const char *root, const char *relative)
{
    CH_AUTO char *path = ch_path_join(root, relative);
    for (char *slash; strlen(path) > strlen(root) && (slash = strrchr(path, '/')); *slash = '\0') {
        node entry = {.name = slash + 1};
        scope_mark_left_out(item, path, &entry);
        if (node_is_hidden(&entry))
            return true;
    }
    return false;
}
