/* A pattern and a path, parted by a newline. A quoted path matches itself and nothing else. */
#include "common/git/glob.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CH_AUTO char *pattern = ch_copy_n((const char *)data, size);
    char *path = strchr(pattern, '\n');
    if (!path)
        return 0;
    *path++ = '\0';
    (void)git_glob_match(pattern, path);
    CH_AUTO char *quoted = git_glob_quote(path);
    if (!git_glob_match(quoted, path) ||
        git_glob_match(quoted, pattern) != (strcmp(path, pattern) == 0))
        abort();
    return 0;
}
