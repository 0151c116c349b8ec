/* Chooses the image of a run, and pulls or builds it if needed. */
#include "catalogue.h"
#include "common/image/build.h"
#include "common/image/default.h"
#include "common/image/pull.h"
#include "common/image/store.h"
#include "project.h"
#include "recipes.h"
#include "util/entries.h"
#include "util/text.h"

#define ROLE_BUILT "built"

static const char *chosen_name(const ch_host *host)
{
    return ch_setting_text(host, "image.name");
}

/* The image that --build-image made for the chosen variant, or NULL. */
static const char *chosen_build(const ch_host *host, const char *runtime)
{
    const variant *item = catalogue_find(host, chosen_name(host));
    return item ? built_image(host, runtime, item) : NULL;
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_value *name = host->value(host, "image.name");
    const ch_source *project = project_file(host);
    ch_image image = {CH_ENTRY(ch_image),
                      CH_FROM(name),
                      .reference = reference_of(host, name->text),
                      .tag = tag_of(host, name->text),
                      .no_pull = ch_pulling_is_off(host),
                      .required = project || name->layer != CH_LAYER_DEFAULT};
    if (project) {
        image.entry.flags |= CH_ENTRY_PENDING;
        /* Whoever chose the base, it is the project that decides what is in this image. */
        image.entry.layer = CH_LAYER_LOCAL;
        image.entry.origin = project->path;
    }
    return host->add(host, plan, &image.entry, err);
}

/* The plan's image, unless another plugin has put its own in place of ours. */
static const ch_image *our_image(const ch_host *host, const ch_plan *plan)
{
    const ch_image *image = CH_FIRST(ch_image, host, plan);
    if (image &&
        (ch_equal(image->entry.role, ROLE_BUILT) ||
         (!image->entry.role && ch_equal(image->reference, reference_of(host, chosen_name(host))))))
        return image;
    return NULL;
}

static int replace_image(const ch_host *host, ch_plan *plan, const ch_image *old,
                         const char *reference, const char *role, ch_error *err)
{
    ch_image image = *old;
    image.reference = reference;
    image.entry.role = role;
    if (ch_equal(role, CH_ROLE_DERIVED))
        image.entry.flags &= ~(uint32_t)CH_ENTRY_PENDING;
    return host->replace(host, plan, &old->entry, &image.entry, err);
}

/* Only now is the runtime known. It decides whether an image is used at all, and whether
 * --build-image has made one for it. */
static int adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_image *image = our_image(host, plan);
    const ch_source *project = project_file(host);
    if (project &&
        CH_ADD(host, plan, err, ch_note, .entry.origin = project->path,
               .text = image ? "image: with the additions of .copilot_here/" PROJECT_FILE
                             : ".copilot_here/" PROJECT_FILE " is not used with this image") < 0)
        return -1;
    const char *built = image ? chosen_build(host, host->runtime(host)->name) : NULL;
    return built ? replace_image(host, plan, image, built, ROLE_BUILT, err) : 0;
}

/* The name of an installed runtime that needs no image, or NULL. */
static const char *runtime_without_image(const ch_host *host)
{
    for (const ch_plugin *plugin = NULL; (plugin = host->next_plugin(host, plugin));)
        if (plugin->kind == CH_KIND_RUNTIME &&
            !(plugin->runtime->can & (CH_NEEDS_IMAGE | CH_ONLY_IF_NAMED)))
            return plugin->name;
    return NULL;
}

static int fetch(const ch_host *host, const ch_plan *plan, const ch_image *image, ch_error *err)
{
    pull_policy policy = pull_policy_of(host, plan);
    if (policy == PULL_NEVER)
        return 0;
    if (ch_equal(image->entry.role, ROLE_BUILT)) {
        int present = has_image(host, image->reference, err);
        if (present)
            return present < 0 ? -1 : 0;
        return ch_fail(err,
                       "the image %s, which was built here, is gone; run --build-image %s again, "
                       "or --clear-built-image %s for the published one",
                       image->reference, image->tag, image->tag);
    }
    if (pull_if_due(host, image->reference, policy, err) == 0)
        return 0;
    const char *name = chosen_name(host);
    const variant *known = catalogue_find(host, name);
    if (known && known->recipes.count) {
        const char *other = image->required ? NULL : runtime_without_image(host);
        (void)ch_fail_adding(err, ". --build-image %s builds it here", known->name);
        return other ? ch_fail_adding(err, ". --runtime %s needs no image", other) : -1;
    }
    if (!known && !is_reference(name))
        return ch_fail_adding(err,
                              ". A name without '/', ':' or '@' is taken as a tag of "
                              "copilot_here's images; for the image \"%s\", write %s:latest",
                              name, name);
    return -1;
}

static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_image *image = our_image(host, plan);
    if (!image)
        return 0;
    if (fetch(host, plan, image, err) < 0)
        return -1;
    if (!project_file(host))
        return 0;
    const char *derived = NULL;
    if (project_image(host, plan, image->reference, &derived, err) < 0)
        return -1;
    return replace_image(host, plan, image, derived, CH_ROLE_DERIVED, err);
}

/* ---- Commands -------------------------------------------------------------------------------- */

/* The runtime that would hold a run's image, or NULL. It is not an error if there is none. */
static const ch_plugin *image_runtime(const ch_host *host)
{
    const ch_plugin *runtime = NULL;
    ch_error none;
    return host->image_runtime(host, &runtime, &none) < 0 ? NULL : runtime;
}

/* Whether a run would use the chosen image on this runtime. A runtime that needs no image uses one
 * only if the user chose the image, in the same settings layer as the runtime or a higher one. */
static bool uses_chosen_image(const ch_host *host, const ch_plugin *runtime)
{
    const ch_value *named = host->value(host, "runtime.name");
    ch_layer layer = host->value(host, "image.name")->layer;
    if (named && !ch_equal_any_case(named->text, runtime->name))
        return false;
    return (runtime->runtime->can & CH_NEEDS_IMAGE) ||
           (layer != CH_LAYER_DEFAULT && named && named->layer <= layer);
}

static int refresh(const ch_host *host, const char *reference, ch_error *err)
{
    if (pull_now(host, reference, err) < 0)
        return ch_fail_within(err, "cannot update the image %s", reference);
    printf("The image %s is up to date.\n", reference);
    return 0;
}

/* Pulls the chosen image again, and each variant that the engine has. */
static int update(const ch_host *host, ch_error *err)
{
    const ch_plugin *runtime = image_runtime(host);
    if (!runtime || !uses_chosen_image(host, runtime))
        return 0;
    CH_AUTO_STRVEC ch_strvec due = {0};
    if (!chosen_build(host, runtime->name))
        ch_strvec_push(&due, reference_of(host, chosen_name(host)));
    for (const variant *item = catalogue_first(host); item; item = item->next) {
        const char *reference = reference_of(host, item->name);
        if (built_image(host, runtime->name, item))
            printf("The variant %s was built here; --build-image %s builds it again.\n", item->name,
                   item->name);
        else if (!ch_list_has(ch_strvec_list(&due), reference) &&
                 has_image(host, reference, err) > 0)
            ch_strvec_push(&due, reference);
    }
    int status = 0;
    CH_EACH_STRING (reference, ch_strvec_list(&due)) {
        ch_error failure;
        if (never_changes(reference) || refresh(host, reference, &failure) == 0)
            continue;
        if (status < 0)
            host->say(host, CH_LEVEL_WARNING, "%s", err->message);
        *err = failure;
        status = -1;
    }
    return status;
}

static void doctor(const ch_host *host)
{
    const ch_plugin *runtime = image_runtime(host);
    if (!runtime || !uses_chosen_image(host, runtime))
        return;
    const char *built = chosen_build(host, runtime->name);
    const char *reference = built ? built : reference_of(host, chosen_name(host));
    ch_error err;
    int present = has_image(host, reference, &err);
    if (present < 0) {
        host->finding(host, CH_LEVEL_FAULT, err.message, "check that the engine works");
        return;
    }
    const char *text = host->keep(host, "%s %s the image %s", runtime->name,
                                  present ? "has" : "does not have", reference);
    if (present)
        host->finding(host, CH_LEVEL_INFO, text, NULL);
    else if (built)
        host->finding(host, CH_LEVEL_FAULT, text,
                      host->keep(host, "run copilot_here --build-image %s", chosen_name(host)));
    else if (chosen_pull_policy(host) == PULL_NEVER)
        host->finding(host, CH_LEVEL_FAULT, host->keep(host, "%s, and image.pull is never", text),
                      "run copilot_here --update to pull it once");
    else
        host->finding(host, CH_LEVEL_INFO,
                      host->keep(host, "the first run on %s will pull the image %s", runtime->name,
                                 reference),
                      NULL);
}

static int list_images(const ch_host *host, CH_UNUSED const ch_option *option,
                       CH_UNUSED const char *argument, CH_UNUSED ch_error *err)
{
    const variant *chosen = catalogue_find(host, chosen_name(host));
    for (const variant *item = catalogue_first(host); item; item = item->next) {
        printf("%c %-18s %-20s %s\n    %s\n", item == chosen ? '*' : ' ', item->name,
               item->flag ? item->flag : "", item->help, reference_of(host, item->name));
        for (const ch_plugin *plugin = host->next_plugin(host, NULL); plugin;
             plugin = host->next_plugin(host, plugin)) {
            const char *built = plugin->runtime ? built_image(host, plugin->name, item) : NULL;
            if (built)
                printf("    %s, built here, is used on %s\n", built, plugin->name);
        }
    }
    if (!chosen)
        printf("* %s\n", reference_of(host, chosen_name(host)));
    CH_AUTO_STRVEC ch_strvec stored = {0};
    image_store_list(host, &stored);
    if (stored.count)
        puts("\nIn the image store, for runtimes without an engine:");
    CH_EACH_STRING (reference, ch_strvec_list(&stored))
        printf("  %s\n", reference);
    return 0;
}

static int remove_image(const ch_host *host, CH_UNUSED const ch_option *option,
                        const char *argument, ch_error *err)
{
    const char *reference = reference_of(host, argument);
    if (image_store_remove(host, reference, err) < 0)
        return -1;
    printf("Removed %s from the image store.\n", reference);
    return 0;
}

static int build_image(const ch_host *host, CH_UNUSED const ch_option *option, const char *argument,
                       ch_error *err)
{
    return build_variant(host, argument, err);
}

static int clear_built_image(const ch_host *host, CH_UNUSED const ch_option *option,
                             const char *argument, ch_error *err)
{
    return forget_built_variant(host, argument, err);
}

/* ---- Tables ---------------------------------------------------------------------------------- */

static bool is_built_in(const ch_host *host, const char *name)
{
    const variant *item = catalogue_find(host, name);
    return item && item->layer == CH_LAYER_DEFAULT;
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "image.name", .file = "image.conf", .fallback = CH_IMAGE_DEFAULT_VARIANT,
               .help = "a variant, a tag of the repository, or a whole image reference",
               .grant = "use the image", .harmless = is_built_in, .check = check_image_name,
               .flags = CH_SETTING_FIXED),
    PULL_SETTINGS,
    CH_SETTING(.name = "image.build_base", .fallback = "debian:13-slim",
               .flags = CH_SETTING_NOT_LOCAL, .check = check_image_name,
               .help = "the Debian image that --build-image starts from"),
    BUILD_NETWORK_SETTING,
    {0},
};

#define IMAGE_OPTION(...) CH_OPTION(.group = "Image", __VA_ARGS__)
#define NAME_OPTION(...) IMAGE_OPTION(.setting = "image.name", __VA_ARGS__)

static const ch_option options[] = {
    NAME_OPTION(.name = "--image", .prominence = CH_HELP_NAMED, .aliases = CH_LIST("-i"),
                .argument = "REF", .help = "use this variant, tag or image"),
    IMAGE_OPTION(.name = "--no-pull", .prominence = CH_HELP_NAMED,
                 .aliases = CH_LIST("--skip-pull"), .setting = "image.pull", .value = "never",
                 .help = "use the image that is on this machine"),
    IMAGE_OPTION(.name = "--no-cleanup", .setting = "image.cleanup", .value = "false",
                 .help = "keep old images"),
    IMAGE_OPTION(.name = "--build-network", .argument = "open|run",
                 .setting = "image.build_network",
                 .help = "give a project's build an open network, or the run's own"),
    IMAGE_OPTION(.name = "--list-images", .prominence = CH_HELP_NAMED, .action = CH_ACTION_RUN,
                 .run = list_images, .help = "list the variants and their images"),
    IMAGE_OPTION(.name = "--remove-image", .argument = "REF", .action = CH_ACTION_RUN,
                 .run = remove_image, .help = "remove an image from the image store"),
    NAME_OPTION(.name = "--show-image", .prominence = CH_HELP_NAMED, .action = CH_ACTION_SHOW,
                .help = "show the saved image, and where it comes from"),
    NAME_OPTION(.name = "--set-image", .argument = "REF", .action = CH_ACTION_SAVE,
                .layer = CH_LAYER_LOCAL, .help = "save the image for this folder"),
    NAME_OPTION(.name = "--set-image-global", .argument = "REF", .action = CH_ACTION_SAVE,
                .layer = CH_LAYER_GLOBAL, .help = "save the image for all folders"),
    NAME_OPTION(.name = "--clear-image", .action = CH_ACTION_CLEAR, .layer = CH_LAYER_LOCAL,
                .help = "remove this folder's saved image"),
    NAME_OPTION(.name = "--clear-image-global", .action = CH_ACTION_CLEAR, .layer = CH_LAYER_GLOBAL,
                .help = "remove the image saved for all folders"),
    IMAGE_OPTION(.name = "--build-image", .argument = "VARIANT", .action = CH_ACTION_RUN,
                 .run = build_image, .help = "build a variant here, and use that from now on"),
    IMAGE_OPTION(.name = "--clear-built-image", .argument = "VARIANT", .action = CH_ACTION_RUN,
                 .run = clear_built_image, .help = "go back to the variant's published image"),
    {0},
};

static const ch_file files[] = {
    CH_FILE(.name = PROJECT_FILE, .describe = project_describe),
    {0},
};

static const ch_ops ops = {.size = sizeof ops,
                           .declare = catalogue_load,
                           .contribute = contribute,
                           .adjust = adjust,
                           .prepare = prepare,
                           .release = catalogue_free,
                           .doctor = doctor,
                           .update = update};

CH_PLUGIN(.kind = CH_KIND_IMAGE, .order = 10, .name = "variants",
          .help = "the published images, a team's variants and local builds",
          .state_size = sizeof(catalogue), .options = options, .settings = settings, .files = files,
          .ops = &ops)
