/* A project's mounts.conf. Whatever is read must mean the same once it is saved and read again. */
#include "mount/extra/spec.h"
#include "util/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int check(CH_UNUSED void *data, const mount_spec *spec, CH_UNUSED const char *line,
                 CH_UNUSED const char *origin, ch_error *err)
{
    CH_AUTO char *saved = spec ? spec_format(spec) : NULL;
    AUTO_SPEC mount_spec again = {0};
    if (!saved || strlen(saved) > SPEC_LENGTH_LIMIT)
        return 0;
    if (spec_parse(saved, CH_ACCESS_READ_WRITE, &again, err) < 0 || again.access != spec->access ||
        !ch_equal(again.host, spec->host) || !ch_equal(again.target, spec->target))
        abort();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CH_AUTO char *text = ch_copy_n((const char *)data, size);
    ch_error err;
    (void)spec_each_line(&(ch_source){.text = text, .path = "mounts.conf"}, check, NULL, &err);
    return 0;
}
