/* What a sandbox asks the host to sign. */
#include "mount/git/signable.h"
#include "util/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CH_AUTO char *text = ch_alloc(size + 1);
    memcpy(text, data, size);
    if (signable_fault(text, size, "a@b"))
        return 0;
    if (!ch_skip_prefix(text, "tree ") && !ch_skip_prefix(text, "object "))
        abort();
    if (!strcasestr(text, "<a@b>") || !strstr(text, "\n\n"))
        abort();
    return 0;
}
