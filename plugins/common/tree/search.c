/* Each pattern is split into steps, one for each path component. For every folder, the walk keeps
 * the set of steps that the folder's entries could match, and it enters a subfolder only if some
 * step is left for it. */
#include "common/tree/search.h"

#include "common/git/glob.h"
#include "util/file.h"
#include "util/text.h"

#include <dirent.h>
#include <fnmatch.h>

typedef enum step_kind {
    STEP_LITERAL,
    STEP_WILD,
    STEP_FOLDERS, /* "**" */
    STEP_END,
} step_kind;

/* One component of a pattern. The steps of all patterns are in one array, and each pattern ends
 * with a STEP_END. */
typedef struct step {
    step_kind kind;
    char *name;
    size_t pattern;
} step;

/* The steps that the next path component may match, in the order of the array. */
typedef struct step_set {
    const step **items;
    size_t count;
} step_set;

typedef struct walk {
    const tree_search *search;
    step *steps;
    size_t step_count;
    size_t names_seen;
    ch_strbuf path;
} walk;

static void add_step(walk *w, step_kind kind, const char *name, size_t pattern)
{
    w->steps = ch_resize(w->steps, w->step_count + 1, sizeof *w->steps);
    w->steps[w->step_count++] = (step){.kind = kind, .name = ch_copy(name), .pattern = pattern};
}

static void compile(walk *w, const char *pattern, size_t index)
{
    CH_AUTO char *names = ch_copy(pattern);
    bool after_folders = false;
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        bool folders = ch_equal(name, "**");
        if (!folders)
            add_step(w, git_glob_is_pattern(name) ? STEP_WILD : STEP_LITERAL, name, index);
        else if (!after_folders)
            add_step(w, STEP_FOLDERS, name, index);
        after_folders = folders;
    }
    if (after_folders) /* a final "**" matches the folder's entries, but not the folder */
        w->steps[w->step_count - 1].kind = STEP_WILD;
    add_step(w, STEP_END, NULL, index);
}

static void free_walk(walk *w)
{
    for (size_t i = 0; i < w->step_count; i++)
        free(w->steps[i].name);
    free(w->steps);
    ch_strbuf_free(&w->path);
}

static step_set new_set(const walk *w)
{
    return (step_set){.items = ch_resize(NULL, w->step_count + 1, sizeof(const step *))};
}

static void free_set(step_set *set)
{
    free(set->items);
}

/* Adds a step unless the set has it. "**" can match no folder at all, so the step after it is added
 * too. */
static void add_to_set(step_set *set, const step *next)
{
    for (const step *last = next + (next->kind == STEP_FOLDERS); next <= last; next++)
        if (!set->count || set->items[set->count - 1] < next)
            set->items[set->count++] = next;
}

/* Matches one path component against the steps in `from`, and puts the steps that can follow in
 * `to`. "**" matches it only if `passable`. Returns a step other than "**" that matched, preferring
 * the last step of a pattern, or NULL. */
static const step *advance(const step_set *from, const char *name, bool passable, step_set *to)
{
    const step *matched = NULL;
    to->count = 0;
    for (size_t i = 0; i < from->count; i++) {
        const step *at = from->items[i];
        if (at->kind == STEP_FOLDERS) {
            if (passable)
                add_to_set(to, at);
        } else if (at->kind == STEP_WILD ? fnmatch(at->name, name, 0) == 0
                                         : at->name[0] == name[0] && strcmp(at->name, name) == 0) {
            if (at[1].kind == STEP_END)
                return at;
            matched = matched ? matched : at;
            add_to_set(to, at + 1);
        }
    }
    return matched;
}

static int report(const walk *w, tree_finding finding, const step *at, ch_error *err)
{
    return w->search->visit(w->search->data, finding, ch_strbuf_text(&w->path), at->pattern, err);
}

static int search_folder(walk *w, int parent, const char *name, const step_set *set, int depth,
                         ch_error *err);

static int search_name(walk *w, int folder, const char *name, int type, const step_set *set,
                       step_set *next, int depth, ch_error *err)
{
    if (++w->names_seen > TREE_NAME_LIMIT)
        return ch_fail(err, "%s holds more than %d files to search", w->search->root,
                       TREE_NAME_LIMIT);
    struct stat status;
    if (type == DT_UNKNOWN) {
        if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            return 0;
        type = IFTODT(status.st_mode);
    }
    const step *matched = advance(set, name, type == DT_DIR && strcmp(name, ".git") != 0, next);
    if (!matched && !next->count)
        return 0;
    size_t length = w->path.length;
    ch_strbuf_add(&w->path, "/", length > 0);
    ch_strbuf_puts(&w->path, name);
    int result = 0;
    if (matched && matched[1].kind == STEP_END)
        result = report(w, TREE_MATCH, matched, err);
    else if (matched && matched->kind == STEP_LITERAL && type != DT_DIR)
        result = report(w, TREE_NO_FOLDER, matched, err);
    else if (type == DT_DIR)
        result = search_folder(w, folder, name, next, depth + 1, err);
    ch_strbuf_truncate(&w->path, length);
    return result;
}

static bool is_all_literal(const step_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i]->kind != STEP_LITERAL)
            return false;
    return true;
}

static bool is_named_earlier(const step_set *set, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (ch_equal(set->items[i]->name, set->items[index]->name))
            return true;
    return false;
}

static int search_names(walk *w, DIR *folder, const step_set *set, int depth, ch_error *err)
{
    CH_CLEANUP(free_set) step_set next = new_set(w);
    int fd = dirfd(folder);
    if (is_all_literal(set)) {
        for (size_t i = 0; i < set->count; i++)
            if (!is_named_earlier(set, i) && !ch_equal(set->items[i]->name, "..") &&
                search_name(w, fd, set->items[i]->name, DT_UNKNOWN, set, &next, depth, err) < 0)
                return -1;
        return 0;
    }
    for (const struct dirent *item; (item = readdir(folder));)
        if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0 &&
            search_name(w, fd, item->d_name, item->d_type, set, &next, depth, err) < 0)
            return -1;
    return 0;
}

static int search_folder(walk *w, int parent, const char *name, const step_set *set, int depth,
                         ch_error *err)
{
    CH_AUTO_FD int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
        return 0;
    if (fd < 0 && errno != EACCES && errno != EPERM)
        return ch_fail_errno(err, "cannot search %s/%s", w->search->root, ch_strbuf_text(&w->path));
    /* A folder with read but no execute permission can be opened, but its entries cannot be
     * examined. The fstatat() call detects that. */
    struct stat status;
    if (fd < 0 || depth > TREE_DEPTH_LIMIT || fstatat(fd, ".", &status, 0) < 0)
        return report(w, TREE_UNSEARCHED, set->items[0], err);
    DIR *folder = fdopendir(fd);
    if (!folder)
        return ch_fail_errno(err, "cannot list %s/%s", w->search->root, ch_strbuf_text(&w->path));
    ch_take_fd(&fd);
    int result = search_names(w, folder, set, depth, err);
    closedir(folder);
    return result;
}

int tree_run_search(const tree_search *search, ch_error *err)
{
    CH_CLEANUP(free_walk) walk w = {.search = search};
    for (size_t i = 0; search->patterns[i]; i++)
        compile(&w, search->patterns[i], i);
    CH_CLEANUP(free_set) step_set set = new_set(&w);
    CH_CLEANUP(free_set) step_set next = new_set(&w);
    for (size_t i = 0; i < w.step_count; i++)
        if (w.steps[i].kind != STEP_END && (i == 0 || w.steps[i - 1].kind == STEP_END))
            add_to_set(&set, &w.steps[i]);

    /* Match the components of the root's own path, to find the steps that apply inside it. A
     * pattern's last step is tried only on the last component, so a match on a parent of the root
     * is ignored. */
    CH_AUTO char *names = ch_copy(search->known_as);
    char *rest = NULL;
    for (char *name = strtok_r(names, "/", &rest); name;) {
        char *following = strtok_r(NULL, "/", &rest);
        size_t kept = 0;
        for (size_t i = 0; i < set.count; i++)
            if (!following || set.items[i][1].kind != STEP_END)
                set.items[kept++] = set.items[i];
        set.count = kept;
        const step *matched = advance(&set, name, following || !ch_equal(name, ".git"), &next);
        if (matched && matched[1].kind == STEP_END)
            return report(&w, TREE_MATCH, matched, err);
        step_set taken = next;
        next = set;
        set = taken;
        name = following;
    }
    return set.count ? search_folder(&w, AT_FDCWD, search->root, &set, 0, err) : 0;
}
