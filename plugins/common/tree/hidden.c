#include "common/tree/hidden.h"

#include "common/git/glob.h"
#include "common/tree/search.h"
#include "util/path.h"
#include "util/text.h"

typedef struct findings {
    const char *root;
    ch_strvec *paths;
} findings;

/* Joins the two parts of a pattern into an absolute one. `plain` is taken literally and its
 * symlinks are resolved. `wild` is the rest, from the first component that has a wildcard. */
static char *absolute_pattern(const ch_host *host, const ch_hide *hide, const char *plain,
                              const char *wild)
{
    const char *base = hide->base ? hide->base : host->paths->current;
    CH_AUTO char *expanded = ch_path_expand(plain, host->paths->home, base);
    CH_AUTO char *resolved = ch_path_resolve(expanded);
    CH_AUTO char *quoted = git_glob_quote(resolved);
    CH_AUTO char *joined = ch_path_join(quoted, wild);
    return ch_path_normalise(joined);
}

void tree_hide_patterns(const ch_host *host, const ch_hide *hide, ch_strvec *patterns)
{
    const char *text = hide->pattern;
    /* The text also counts literally, since a name may hold brackets, as in "app/[id]". */
    ch_strvec_adopt(patterns, absolute_pattern(host, hide, text, ""));
    if (!git_glob_is_pattern(text))
        return;
    size_t length = strcspn(text, "*?[\\");
    while (length > 0 && text[length - 1] != '/')
        length--;
    CH_AUTO char *plain = ch_skip_prefix(text, "**/") ? ch_copy("/") : ch_copy_n(text, length);
    ch_strvec_adopt(patterns, absolute_pattern(host, hide, plain, text + length));
}

static int add_finding(void *data, tree_finding finding, const char *path, CH_UNUSED size_t pattern,
                       CH_UNUSED ch_error *err)
{
    const findings *found = data;
    CH_AUTO char *whole = ch_path_join(found->root, path);
    if (finding != TREE_NO_FOLDER)
        ch_strvec_adopt(found->paths, ch_path_resolve(whole));
    return 0;
}

int tree_hidden_paths(const ch_host *host, const ch_plan *plan, const char *root, ch_strvec *paths,
                      ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec patterns = {0};
    CH_EACH (ch_hide, hide, host, plan)
        tree_hide_patterns(host, hide, &patterns);
    findings found = {root, paths};
    const tree_search search = {root, root, ch_strvec_list(&patterns), add_finding, &found};
    return patterns.count ? tree_run_search(&search, err) : 0;
}
