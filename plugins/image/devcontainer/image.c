/* Pulls or builds the dev container's image, and builds its features on top. */
#include "image.h"

#include "common/image/build.h"
#include "common/image/pull.h"
#include "context.h"
#include "dockerfile.h"
#include "features.h"
#include "util/digest.h"
#include "util/entries.h"
#include "util/text.h"
#include "variables.h"

/* The Dockerfile's build or the features' build. The image's tag is a digest of the inputs, so it
 * is rebuilt only when they change. */
struct step {
    const char *name;
    const char *repository;
    image_build build;
};

/* Fills in the step's image name, context folder and network. Returns 1 if that image exists
 * already, 0 if not, or -1. */
static int name_step(const ch_host *host, const ch_plan *plan, const struct config *config,
                     ch_strbuf *inputs, struct step *step, ch_error *err)
{
    CH_AUTO char *files = config_digest(config);
    ch_strbuf_puts(inputs, files);
    CH_AUTO char *version = ch_digest(inputs->data, inputs->length);
    CH_AUTO char *owner = ch_digest(config->path, strlen(config->path));
    step->repository = host->keep(host, IMAGE_OF_DOCKERFILE "-%s-%.16s", step->name, owner);
    step->build.reference = host->keep(host, "%s:%.32s", step->repository, version);
    step->build.context = host->keep(host, "%s/%s-context", host->place(plan)->folder, step->name);
    step->build.uses_run_network = build_uses_run_network(host, CH_LAYER_FLAG, true);
    return has_image(host, step->build.reference, err);
}

static int run_step(const ch_host *host, const ch_plan *plan, const struct step *step,
                    ch_error *err)
{
    host->say(host, CH_LEVEL_INFO, "building the dev container's %s", step->name);
    if (build_run(host, plan, &step->build, err) < 0)
        return ch_fail_within(err, "cannot build its %s", step->name);
    clean_up(host, step->repository, step->build.reference);
    return 0;
}

static int build_dockerfile(const ch_host *host, const ch_plan *plan, const struct config *config,
                            const char **reference, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec arguments = {0}, instructions = {0}, hidden = {0};
    CH_AUTO_STRBUF ch_strbuf inputs = {0};
    JSON_EACH (item, config_build_member(config, "args")) {
        const char *value = variables_text(host, config, item);
        if (!item->string || !value)
            return ch_fail(err, "\"args\" must be an object of strings");
        /* Such an argument can replace the builder with one from a registry. */
        if (ch_skip_prefix(item->string, "BUILDKIT_"))
            return ch_fail(err, "the argument %s is not supported; remove it", item->string);
        ch_strvec_pushf(&arguments, "%s=%s", item->string, value);
        ch_strbuf_printf(&inputs, "%zu %s\n", strlen(value), value);
    }
    if (dockerfile_resolve_bases(ch_strvec_list(&config->instructions), ch_strvec_list(&arguments),
                                 &instructions, err) < 0)
        return -1;
    if (context_is_read(config))
        context_describe_hiding(host, plan, &inputs);
    struct step step = {
        .name = "image",
        .build = {.instructions = ch_strvec_list(&instructions),
                  .arguments = ch_strvec_list(&arguments),
                  .target = variables_text(host, config, config_build_member(config, "target"))}};
    int present = name_step(host, plan, config, &inputs, &step, err);
    *reference = step.build.reference;
    if (present)
        return present < 0 ? -1 : 0;
    if (context_list_hidden(host, plan, config, &hidden, err) < 0 ||
        context_make(config, &hidden, step.build.context, err) < 0)
        return -1;
    return run_step(host, plan, &step, err);
}

static int build_features(const ch_host *host, const ch_plan *plan, const struct config *config,
                          const char **reference, ch_error *err)
{
    const char *base = *reference;
    const ch_image_facts *facts;
    if (host->inspect_image(host, base, &facts, err) < 0)
        return -1;
    if (!facts->id)
        return ch_fail(err, "the image %s is not on this machine; allow a pull", base);
    CH_AUTO_STRBUF ch_strbuf inputs = {0};
    ch_strbuf_puts(&inputs, facts->id);
    features_describe(host, config, &inputs);
    for (const struct feature *feature = config->features; feature; feature = feature->next)
        if (feature->is_local)
            context_describe_hiding(host, plan, &inputs);
    struct step step = {.name = "features"};
    int present = name_step(host, plan, config, &inputs, &step, err);
    *reference = step.build.reference;
    if (present)
        return present < 0 ? -1 : 0;
    CH_AUTO_STRVEC ch_strvec instructions = {0}, hidden = {0};
    ch_strvec_pushf(&instructions, "FROM %s", base);
    ch_strvec_push(&instructions, "USER root");
    if (context_list_hidden(host, plan, config, &hidden, err) < 0 ||
        features_write(host, config, step.build.context, &instructions, err) < 0)
        return -1;
    step.build.instructions = ch_strvec_list(&instructions);
    return run_step(host, plan, &step, err);
}

int image_provide(const ch_host *host, const ch_plan *plan, const struct config *config,
                  const char **reference, ch_error *err)
{
    *reference = CH_FIRST(ch_image, host, plan)->reference;
    if (config->dockerfile ? build_dockerfile(host, plan, config, reference, err) < 0
                           : pull_if_due(host, *reference, pull_policy_of(host, plan), err) < 0)
        return -1;
    return config->features ? build_features(host, plan, config, reference, err) : 0;
}
