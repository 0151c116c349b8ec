/* Shell profiles: installing twice changes no more than installing once. */
#include "command/shells/profile.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CH_AUTO char *text = ch_copy_n((const char *)data, size);
    CH_AUTO char *cleaned = profile_without_original(text);
    CH_AUTO char *once = profile_with_block(cleaned, "body\n");
    CH_AUTO char *twice = profile_with_block(once, "body\n");
    assert(strcmp(once, twice) == 0);
    return 0;
}
