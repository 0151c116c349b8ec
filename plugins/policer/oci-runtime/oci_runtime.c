/* Declares --oci-runtime. The Docker and Podman plugins apply it. With any other runtime, this
 * plugin fails the run or warns, so the setting is never silently ignored. */
#include "common/engine/oci_setting.h"
#include "util/entries.h"
#include "util/text.h"

static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_value *wanted = host->value(host, "engine.oci_runtime");
    const ch_plugin *runtime = host->runtime(host);
    if (!wanted)
        return 0;
    if (runtime->runtime->can & CH_IS_ENGINE)
        return CH_ADD(host, plan, err, ch_note, CH_FROM(wanted),
                      .text = host->keep(host, "OCI runtime: %s", wanted->text));
    /* Only warn if the runtime was chosen in a higher settings layer than the OCI runtime. */
    const ch_value *named = host->value(host, "runtime.name");
    if (!named || named->layer <= wanted->layer)
        return ch_fail(err,
                       "the runtime %s cannot use the OCI runtime %s, which %s asks for; choose a "
                       "container engine with --runtime, or remove that setting",
                       runtime->name, wanted->text, wanted->origin);
    host->say(host, CH_LEVEL_WARNING,
              "%s (from %s) is not a container engine, so the OCI runtime %s (from %s) is not used",
              runtime->name, named->origin, wanted->text, wanted->origin);
    return 0;
}

static const ch_setting settings[] = {
    OCI_RUNTIME_SETTING,
    {0},
};

static const ch_option options[] = {
    CH_OPTION(.name = "--oci-runtime", .argument = "NAME", .group = "Runtimes",
              .setting = "engine.oci_runtime",
              .help = "have Docker or Podman use this OCI runtime, such as runsc"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops, .adjust = adjust};

CH_PLUGIN(.kind = CH_KIND_POLICER, .order = 5, .name = "oci-runtime",
          .help = "chooses the OCI runtime under a container engine", .options = options,
          .settings = settings, .ops = &ops)
