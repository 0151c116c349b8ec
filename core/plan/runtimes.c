#include "runtimes.h"

#include "base/ui.h"
#include "plan.h"
#include "settings/policy.h"
#include "settings/settings.h"
#include "util/text.h"

struct inspection {
    const struct plugin *runtime;
    const char *reference;
    ch_image_facts facts;
};

static struct plugin *chosen;
static struct list inspections; /* forgotten when an image is pulled or built */
static struct list engines;     /* the ch_engine of each runtime that has described its own */

static bool can(const struct plugin *runtime, uint32_t ability)
{
    return runtime->runtime->can & ability;
}

static bool fits(const struct plugin *runtime, enum runtime_use use)
{
    switch (use) {
    case RUNTIME_WITH_IMAGE:
        return can(runtime, CH_CAN_RUN_IMAGE);
    case RUNTIME_ONLY_IMAGES:
        return can(runtime, CH_NEEDS_IMAGE);
    case RUNTIME_WITHOUT_IMAGE:
        return !can(runtime, CH_NEEDS_IMAGE);
    case RUNTIME_ENGINE:
        return can(runtime, CH_IS_ENGINE);
    default:
        return true;
    }
}

int runtimes_probe(struct plugin *runtime, ch_error *err)
{
    if (!runtime->probed && (policy_check_runtime(runtime->info->name, err) < 0 ||
                             runtime->runtime->probe(&runtime->host, err) < 0))
        runtime->unusable = keep_copy(err->message);
    runtime->probed = true;
    return runtime->unusable ? ch_fail(err, "%s", runtime->unusable) : 0;
}

static bool is_candidate(const struct plugin *plugin, enum runtime_use use)
{
    return plugin->info->kind == CH_KIND_RUNTIME && fits(plugin, use) &&
           !can(plugin, CH_ONLY_IF_NAMED);
}

/* If none works, the error lists the cause for each. */
static struct plugin *first_working(enum runtime_use use, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf causes = {0};
    EACH_PLUGIN (plugin) {
        if (!is_candidate(plugin, use))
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

/* Whether the run uses the plan's image. An image that the user asked for is dropped, with a
 * warning, only if the runtime needs none and was named in a higher layer of the settings. */
static bool keeps_image(const struct plugin *runtime, const ch_image *image)
{
    const ch_value *named = settings_value("runtime.name");
    if (can(runtime, CH_NEEDS_IMAGE))
        return true;
    if (!image->required)
        return false;
    if (runtime != named_runtime() || named->layer <= image->entry.layer)
        return true;
    if (can(runtime, CH_CAN_RUN_IMAGE))
        ui_say(CH_LEVEL_WARNING,
               "%s (from %s) uses this machine's programs, so %s (from %s) is not used; add "
               "--image to use an image",
               named->text, named->origin, image->reference, image->entry.origin);
    else
        ui_say(CH_LEVEL_WARNING, "%s has no images, so %s (from %s) is not used", named->text,
               image->reference, image->entry.origin);
    return false;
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
    if (!runtime && !(runtime = first_working(required ? RUNTIME_ONLY_IMAGES : RUNTIME_ANY, err))) {
        const char *causes = keep_copy(err->message);
        if (!required)
            return ch_fail(err, "no runtime works here; fix one of these:%s", causes);
        /* Only suggest a runtime that runs images without an engine. Choosing it here would
         * download the image a second time whenever the engine is briefly down. */
        const struct plugin *other = first_working(RUNTIME_WITH_IMAGE, err);
        (void)ch_fail(err, "the image %s (from %s) needs a container engine; fix one of these:%s",
                      image->reference, image->entry.origin, causes);
        return other ? ch_fail_adding(err, "\nOr run it with no engine: --runtime %s",
                                      other->info->name)
                     : -1;
    }
    chosen = runtime;
    bool uses_image = image && keeps_image(runtime, image);
    if (image && !uses_image)
        plan_remove(plan, &image->entry);
    /* Plugins read this flag to learn whether the sandbox has an image or the host's system. */
    runtime->runtime->can &= ~(uint32_t)CH_CAN_IMAGES;
    if (can(runtime, CH_NEEDS_IMAGE) || (uses_image && can(runtime, CH_CAN_RUN_IMAGE)))
        runtime->runtime->can |= CH_CAN_IMAGES;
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

int runtimes_for(enum runtime_use use, struct plugin **runtime, ch_error *err)
{
    static const char *const needs[] = {
        [RUNTIME_ANY] = "runtime",
        [RUNTIME_WITH_IMAGE] = "runtime that runs images",
        [RUNTIME_ONLY_IMAGES] = "container engine",
        [RUNTIME_WITHOUT_IMAGE] = "runtime without images",
        [RUNTIME_ENGINE] = "container engine",
    };
    /* A run without an image must not download one into its runtime for a small side job. */
    if (use == RUNTIME_WITH_IMAGE && chosen && !can(chosen, CH_CAN_IMAGES))
        use = RUNTIME_ENGINE;
    *runtime = use == RUNTIME_ANY ? NULL : chosen ? chosen : named_runtime();
    if (*runtime && fits(*runtime, use))
        return runtimes_probe(*runtime, err);
    if ((*runtime = first_working(use, err)))
        return 0;
    return ch_fail(err, "this needs a %s, and none works here:%s", needs[use],
                   keep_copy(err->message));
}

int runtimes_for_plan(const ch_plan *plan, struct plugin **runtime, ch_error *err)
{
    if (!PLAN_FIRST(ch_image, plan))
        return runtimes_for(RUNTIME_WITHOUT_IMAGE, runtime, err);
    bool needs_engine = PLAN_FIRST(ch_engine_network, plan) || PLAN_FIRST(ch_engine_flag, plan);
    return runtimes_for(needs_engine ? RUNTIME_ENGINE : RUNTIME_WITH_IMAGE, runtime, err);
}

#define NEED_OPERATION(runtime, operation, err)                                                    \
    ((runtime)->runtime->operation                                                                 \
         ? 0                                                                                       \
         : ch_fail((err), "the runtime %s has no " #operation, (runtime)->info->name))

static int describe(const struct plugin *runtime, const ch_engine **engine, ch_error *err)
{
    EACH (const ch_engine, known, &engines) {
        *engine = known;
        if (ch_equal(known->name, runtime->info->name))
            return 0;
    }
    ch_engine *new = keep_alloc(sizeof *new);
    *new = (ch_engine){.size = sizeof *new, .name = runtime->info->name};
    if (NEED_OPERATION(runtime, describe_engine, err) < 0 ||
        runtime->runtime->describe_engine(&runtime->host, new, err) < 0)
        return -1;
    list_add(&engines, new);
    *engine = new;
    return 0;
}

int runtimes_describe_engine(CH_UNUSED const ch_host *host, const ch_engine **engine, ch_error *err)
{
    struct plugin *runtime;
    return runtimes_for(RUNTIME_ENGINE, &runtime, err) < 0 ? -1 : describe(runtime, engine, err);
}

int runtimes_describe_sandbox(const struct plugin *runtime, const ch_plan *plan,
                              ch_sandbox_facts *facts, ch_error *err)
{
    const ch_runtime_ops *ops = runtime->runtime;
    *facts = (ch_sandbox_facts){sizeof *facts, .architecture = HOST_ARCH, .same_kernel = true};
    if (can(runtime, CH_IS_ENGINE) && ops->describe_engine) {
        const ch_engine *engine;
        if (describe(runtime, &engine, err) < 0)
            return -1;
        facts->architecture = engine->architecture ? engine->architecture : HOST_ARCH;
        facts->same_kernel = engine->same_kernel;
    }
    return ops->describe_sandbox ? ops->describe_sandbox(&runtime->host, plan, facts, err) : 0;
}

ch_wall runtimes_wall(const ch_plan *plan)
{
    ch_sandbox_facts facts;
    ch_error ignored;
    bool known = chosen && runtimes_describe_sandbox(chosen, plan, &facts, &ignored) == 0;
    return known && facts.wall <= CH_WALL_VIRTUAL_MACHINE ? facts.wall : CH_WALL_NAMESPACES;
}

const char *runtimes_wall_name(ch_wall wall)
{
    return CH_LIST("namespaces", "user-space-kernel", "virtual-machine")[wall];
}

int runtimes_image_runtime(CH_UNUSED const ch_host *host, const ch_plugin **runtime, ch_error *err)
{
    struct plugin *found;
    if (runtimes_for(RUNTIME_WITH_IMAGE, &found, err) < 0)
        return -1;
    *runtime = found->info;
    return 0;
}

static int inspect(const struct plugin *runtime, const char *reference,
                   const ch_image_facts **facts, ch_error *err)
{
    EACH (const struct inspection, done, &inspections) {
        *facts = &done->facts;
        if (done->runtime == runtime && ch_equal(done->reference, reference))
            return 0;
    }
    struct inspection *new = keep_alloc(sizeof *new);
    *new = (struct inspection){runtime, keep_copy(reference), {.size = sizeof new->facts}};
    if (NEED_OPERATION(runtime, inspect_image, err) < 0 ||
        runtime->runtime->inspect_image(&runtime->host, reference, &new->facts, err) < 0)
        return -1;
    list_add(&inspections, new);
    *facts = &new->facts;
    return 0;
}

int runtimes_inspect_image(CH_UNUSED const ch_host *host, const char *reference,
                           const ch_image_facts **facts, ch_error *err)
{
    struct plugin *runtime;
    if (runtimes_for(RUNTIME_WITH_IMAGE, &runtime, err) < 0)
        return -1;
    return inspect(runtime, reference, facts, err);
}

const ch_engine *runtimes_engine_with_image(CH_UNUSED const ch_host *host, const char *reference,
                                            const ch_image_facts **facts)
{
    ch_error ignored;
    const ch_engine *engine;
    /* The chosen engine comes first: another may have a different image of the same name. */
    for (int others = 0; others <= 1; others++)
        EACH_PLUGIN (plugin)
            if ((others ? is_candidate(plugin, RUNTIME_ENGINE)
                        : plugin == chosen && fits(plugin, RUNTIME_ENGINE)) &&
                runtimes_probe(plugin, &ignored) == 0 &&
                inspect(plugin, reference, facts, &ignored) == 0 && (*facts)->id &&
                describe(plugin, &engine, &ignored) == 0)
                return engine;
    return NULL;
}

int runtimes_pull_image(CH_UNUSED const ch_host *host, const char *reference, ch_error *err)
{
    struct plugin *runtime;
    if (runtimes_for(RUNTIME_WITH_IMAGE, &runtime, err) < 0 ||
        NEED_OPERATION(runtime, pull_image, err) < 0)
        return -1;
    int result = runtime->runtime->pull_image(&runtime->host, reference, err);
    inspections.count = 0;
    return result;
}

int runtimes_build_image(const ch_host *host, const ch_build *build, ch_error *err)
{
    struct plugin *runtime;
    inspections.count = 0;
    build = ABI_COPY(ch_build, abi_minor_of(host), build);
    if (policy_check_build(build, err) < 0 || runtimes_for(RUNTIME_WITH_IMAGE, &runtime, err) < 0 ||
        (!runtime->runtime->build_image && runtimes_for(RUNTIME_ENGINE, &runtime, err) < 0) ||
        NEED_OPERATION(runtime, build_image, err) < 0)
        return -1;
    if (build->network && runtime->info->abi_minor < 1)
        return ch_fail(err, "the runtime %s cannot limit the network of a build; choose another",
                       runtime->info->name);
    return runtime->runtime->build_image(&runtime->host, build, err);
}

void runtimes_prune_images(CH_UNUSED const ch_host *host, const char *repository, const char *keep,
                           uint32_t days)
{
    struct plugin *runtime;
    ch_error ignored;
    if (runtimes_for(RUNTIME_WITH_IMAGE, &runtime, &ignored) == 0 && runtime->runtime->prune_images)
        runtime->runtime->prune_images(&runtime->host, repository, keep, days);
}
