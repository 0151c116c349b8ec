/* SANDBOX_FLAGS: extra flags for a container engine's `run`. This is an image plugin only because
 * image plugins run first, and the agent plugin must know whether these flags turn off the
 * network. */
#include "engine_flags.h"

#include "util/text.h"

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const char *flags = ch_getenv("SANDBOX_FLAGS");
    return flags ? engine_flags_add(host, plan, flags, err) : 0;
}

static const ch_ops ops = {.size = sizeof ops, .contribute = contribute};

CH_PLUGIN(.kind = CH_KIND_IMAGE, .order = 0, .name = "engine-flags",
          .help = "the container engine's flags in SANDBOX_FLAGS", .ops = &ops)
