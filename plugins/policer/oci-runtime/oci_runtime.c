/* --oci-runtime. An engine's plugin applies it; this one sees to it that no run ignores it. */
#include "util/entries.h"
#include "util/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* A path would have the engine run any program, outside the sandbox. */
static int check_name(CH_UNUSED const ch_host *host, const char *name, ch_error *err)
{
    if (*name && !strchr(".-", *name) && !name[strspn(name, NAME_CHARACTERS)])
        return 0;
    return ch_fail(err,
                   "\"%s\" is not the name of an OCI runtime; give a name that the engine knows, "
                   "such as runsc",
                   name);
}

static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_value *wanted = host->value(host, "engine.oci_runtime");
    const ch_plugin *runtime = host->runtime(host);
    if (!wanted)
        return 0;
    if (runtime->runtime->can & CH_IS_ENGINE)
        return CH_ADD(host, plan, err, ch_note, CH_FROM(wanted),
                      .text = host->keep(host, "OCI runtime: %s", wanted->text));
    const ch_value *named = host->value(host, "runtime.name");
    if (!named || named->layer <= wanted->layer)
        return ch_fail(err,
                       "the runtime %s cannot use the OCI runtime %s, which %s asks for; choose a "
                       "container engine with --runtime, or take that out",
                       runtime->name, wanted->text, wanted->origin);
    host->say(host, CH_LEVEL_WARNING,
              "%s (from %s) is no container engine, so the OCI runtime %s (from %s) is not used",
              runtime->name, named->origin, wanted->text, wanted->origin);
    return 0;
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "engine.oci_runtime", .unset = "auto", .check = check_name,
               .grant = "have the engine run the sandbox with the OCI runtime",
               .help = "the OCI runtime under Docker or Podman, such as runsc, kata or krun"),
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
