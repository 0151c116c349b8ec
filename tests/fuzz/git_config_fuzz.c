/* A project's .git/config. */
#include "common/git/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int check(CH_UNUSED void *data, const char *key, CH_UNUSED const char *value,
                 CH_UNUSED ch_error *err)
{
    if (!*key || strchr(key, '\n'))
        abort();
    free(git_config_subsection(key, "remote", "url"));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CH_AUTO char *text = ch_copy_n((const char *)data, size);
    ch_error err;
    (void)git_config_parse(text, check, NULL, &err);
    return 0;
}
