#include "util/path.h"

#include "util/text.h"

char *ch_path_join(const char *folder, const char *rest)
{
    rest += strspn(rest, "/");
    return ch_format("%s%s%s", folder, *rest && !ch_has_suffix(folder, "/") ? "/" : "", rest);
}

char *ch_path_normalise(const char *path)
{
    ch_strbuf clean = {0};
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        if (length == 2 && path[0] == '.' && path[1] == '.') {
            if (clean.length)
                ch_strbuf_truncate(&clean, (size_t)(strrchr(clean.data, '/') - clean.data));
        } else if (length != 1 || path[0] != '.') {
            ch_strbuf_puts(&clean, "/");
            ch_strbuf_add(&clean, path, length);
        }
        path += length;
    }
    if (!clean.length)
        ch_strbuf_puts(&clean, "/");
    return ch_strbuf_take(&clean);
}

char *ch_path_expand(const char *path, const char *home, const char *base)
{
    if (path[0] == '~' && (path[1] == '\0' || path[1] == '/'))
        return ch_path_join(home, path + 1);
    return path[0] == '/' ? ch_copy(path) : ch_path_join(base, path);
}

char *ch_path_resolve(const char *path)
{
    CH_AUTO char *head = ch_copy(path);
    for (;;) {
        CH_AUTO char *real = realpath(*head ? head : "/", NULL);
        char *slash = strrchr(head, '/');
        if (real || !slash) {
            CH_AUTO char *whole = ch_path_join(real ? real : head, path + strlen(head));
            return ch_path_normalise(whole);
        }
        *slash = '\0';
    }
}

const char *ch_path_below(const char *path, const char *folder)
{
    const char *rest = ch_skip_prefix(path, folder);
    if (!rest || !*rest || ch_has_suffix(folder, "/"))
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}

bool ch_path_in_any(const char *path, const char *const *folders)
{
    CH_EACH_STRING (folder, folders)
        if (ch_path_below(path, folder))
            return true;
    return false;
}

char *ch_path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash != path ? ch_copy_n(path, (size_t)(slash - path)) : ch_copy("/");
}

const char *ch_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
