#include "runtimes.h"

#include "base/ui.h"
#include "plan.h"
#include "settings/policy.h"
#include "settings/settings.h"
#include "util/text.h"

struct inspection {
    const char *reference;
    ch_image_facts facts;
};

static struct plugin *chosen;
static struct list inspections; /* until an image is pulled or built */

static bool has_images(const struct plugin *runtime)
{
    return runtime->runtime->can & CH_CAN_IMAGES;
}

int runtimes_probe(struct plugin *runtime, ch_error *err)
{
    if (!runtime->probed && (policy_check_runtime(runtime->info->name, err) < 0 ||
                             runtime->runtime->probe(&runtime->host, err) < 0))
        runtime->unusable = keep_copy(err->message);
    runtime->probed = true;
    return runtime->unusable ? ch_fail(err, "%s", runtime->unusable) : 0;
}

enum wish {
    ANY,
    WITH_IMAGES,
    WITHOUT_IMAGES
};

/* Without one, the error lists why each will not do. */
static struct plugin *first_working(enum wish wish, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf causes = {0};
    EACH_PLUGIN (plugin) {
        if (plugin->info->kind != CH_KIND_RUNTIME ||
            (wish != ANY && has_images(plugin) != (wish == WITH_IMAGES)))
            continue;
        if (runtimes_probe(plugin, err) == 0)
            return plugin;
        ui_say(CH_LEVEL_DEBUG, "%s: %s", plugin->info->name, err->message);
        ch_strbuf_printf(&causes, "\n%s: %s", plugin->info->name, err->message);
    }
    (void)ch_fail(err, "%s", causes.length ? causes.data : " no such runtime plugin is installed");
    return NULL;
}

static struct plugin *named_runtime(void)
{
    const ch_value *named = settings_value("runtime.name");
    return named ? loader_find(CH_KIND_RUNTIME, named->text) : NULL;
}

int runtimes_choose(ch_plan *plan, ch_error *err)
{
    const ch_value *named = settings_value("runtime.name");
    const ch_image *image = PLAN_FIRST(ch_image, plan);
    bool required = image && image->required;
    struct plugin *runtime = named_runtime();
    if (runtime && runtimes_probe(runtime, err) < 0)
        return ch_fail_within(err, "cannot use the runtime %s (from %s)", named->text,
                              named->origin);
    if (!runtime && !(runtime = first_working(required ? WITH_IMAGES : ANY, err))) {
        const char *causes = keep_copy(err->message);
        if (!required)
            return ch_fail(err, "no runtime works here; mend one of these:%s", causes);
        return ch_fail(err, "the image %s (from %s) needs a container engine; mend one of these:%s",
                       image->reference, image->entry.origin, causes);
    }
    chosen = runtime;
    if (!image || has_images(runtime))
        return 0;
    /* An image that was asked for gives way only to a runtime that a higher layer names. */
    if (required && named->layer <= image->entry.layer)
        return 0;
    if (required)
        ui_say(CH_LEVEL_WARNING, "%s has no images, so %s (from %s) is not used", named->text,
               image->reference, image->entry.origin);
    plan_remove(plan, &image->entry);
    return 0;
}

bool runtimes_needs_copies(const struct plugin *runtime)
{
    return runtime->runtime->needs_copies && runtime->runtime->needs_copies(&runtime->host);
}

struct plugin *runtimes_chosen(void)
{
    return chosen;
}

int runtimes_for(bool images, struct plugin **runtime, ch_error *err)
{
    *runtime = chosen ? chosen : named_runtime();
    if (*runtime && has_images(*runtime) == images)
        return runtimes_probe(*runtime, err);
    if ((*runtime = first_working(images ? WITH_IMAGES : WITHOUT_IMAGES, err)))
        return 0;
    return ch_fail(err, "this needs a %s, and none works here:%s",
                   images ? "container engine" : "runtime without images", keep_copy(err->message));
}

/* Finds the engine, and fails if it lacks the operation. */
#define ENGINE_WITH(operation, runtime, err)                                                       \
    (runtimes_for(true, &(runtime), (err)) < 0 ? -1                                                \
     : (runtime)->runtime->operation                                                               \
         ? 0                                                                                       \
         : ch_fail((err), "the runtime %s has no " #operation, (runtime)->info->name))

int runtimes_describe_engine(CH_UNUSED const ch_host *host, const ch_engine **engine, ch_error *err)
{
    static ch_engine known;
    static const struct plugin *known_for;
    struct plugin *runtime;
    if (ENGINE_WITH(describe_engine, runtime, err) < 0)
        return -1;
    if (known_for != runtime) {
        known = (ch_engine){.size = sizeof known, .name = runtime->info->name};
        if (runtime->runtime->describe_engine(&runtime->host, &known, err) < 0)
            return -1;
        known_for = runtime;
    }
    *engine = &known;
    return 0;
}

int runtimes_inspect_image(CH_UNUSED const ch_host *host, const char *reference,
                           const ch_image_facts **facts, ch_error *err)
{
    EACH (const struct inspection, done, &inspections) {
        *facts = &done->facts;
        if (ch_equal(done->reference, reference))
            return 0;
    }
    struct plugin *runtime;
    struct inspection *new = keep_alloc(sizeof *new);
    *new = (struct inspection){keep_copy(reference), {.size = sizeof new->facts}};
    if (ENGINE_WITH(inspect_image, runtime, err) < 0 ||
        runtime->runtime->inspect_image(&runtime->host, reference, &new->facts, err) < 0)
        return -1;
    list_add(&inspections, new);
    *facts = &new->facts;
    return 0;
}

int runtimes_pull_image(CH_UNUSED const ch_host *host, const char *reference, ch_error *err)
{
    struct plugin *runtime;
    inspections.count = 0;
    if (ENGINE_WITH(pull_image, runtime, err) < 0)
        return -1;
    return runtime->runtime->pull_image(&runtime->host, reference, err);
}

int runtimes_build_image(const ch_host *host, const ch_build *build, ch_error *err)
{
    struct plugin *runtime;
    inspections.count = 0;
    if (policy_check_build(err) < 0 || ENGINE_WITH(build_image, runtime, err) < 0)
        return -1;
    return runtime->runtime->build_image(&runtime->host,
                                         ABI_COPY(ch_build, abi_minor_of(host), build), err);
}

void runtimes_prune_images(CH_UNUSED const ch_host *host, const char *repository, const char *keep,
                           uint32_t days)
{
    struct plugin *runtime;
    ch_error ignored;
    if (ENGINE_WITH(prune_images, runtime, &ignored) == 0)
        runtime->runtime->prune_images(&runtime->host, repository, keep, days);
}
