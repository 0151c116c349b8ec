#include "common/git/glob.h"

#include "util/strbuf.h"

#include <fnmatch.h>

static const char special[] = "*?[\\";

/* The name after the one at `at`, or NULL after the last. */
static const char *next_name(const char *at)
{
    const char *slash = strchr(at, '/');
    return slash ? slash + 1 : NULL;
}

static bool is_any_folders(const char *at)
{
    return at && at[0] == '*' && at[1] == '*' && (at[2] == '/' || !at[2]);
}

static bool name_matches(const char *pattern, const char *path)
{
    CH_AUTO char *wanted = ch_copy_n(pattern, strcspn(pattern, "/"));
    CH_AUTO char *name = ch_copy_n(path, strcspn(path, "/"));
    return fnmatch(wanted, name, 0) == 0;
}

bool git_glob_match(const char *pattern, const char *path)
{
    /* On a mismatch, only the latest "**" needs to match more names, so one retry point is
     * enough. */
    const char *retry_pattern = NULL, *retry_path = NULL;
    while (path) {
        if (is_any_folders(pattern)) {
            retry_pattern = pattern = next_name(pattern);
            retry_path = path;
            if (!pattern)
                return true;
        } else if (pattern && name_matches(pattern, path)) {
            pattern = next_name(pattern);
            path = next_name(path);
        } else if (retry_path) {
            pattern = retry_pattern;
            path = retry_path = next_name(retry_path);
        } else {
            return false;
        }
    }
    return !pattern;
}

bool git_glob_is_pattern(const char *text)
{
    return strpbrk(text, special);
}

char *git_glob_quote(const char *text)
{
    ch_strbuf quoted = {0};
    for (; *text; text++)
        ch_strbuf_printf(&quoted, "%s%c", strchr(special, *text) ? "\\" : "", *text);
    return ch_strbuf_take(&quoted);
}
