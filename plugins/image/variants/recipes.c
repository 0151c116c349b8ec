/* Implements --build-image and --clear-built-image. */
#include "recipes.h"

#include "common/image/default.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"

/* Each runtime has its own images, so each has its own record of a build. */
static char *record_of(const ch_host *host, const char *runtime, const variant *item)
{
    return ch_format("%s/built-images/%s/%s", host->paths->state, item->name, runtime);
}

static const char *built_name(const ch_host *host, const variant *item)
{
    return host->keep(host, "localhost/copilot_here:" CH_IMAGE_TAG_PREFIX "%s", item->name);
}

const char *built_image(const ch_host *host, const char *runtime, const variant *item)
{
    CH_AUTO char *record = record_of(host, runtime, item);
    return ch_exists(record) ? built_name(host, item) : NULL;
}

/* A recipe is a folder with a Containerfile: beside the variant's file, or an installed one. */
static int find_recipes(const ch_host *host, const variant *item, ch_strvec *files, ch_error *err)
{
    if (!item->recipes.count)
        return ch_fail(err, "the variant %s has nothing to build; give it \"recipes\" in %s",
                       item->name, item->folder);
    CH_EACH_STRING (recipe, ch_strvec_list(&item->recipes)) {
        CH_AUTO char *own = ch_format("%s/%s/Containerfile", item->folder, recipe);
        CH_AUTO char *installed =
            ch_format("%s/images/%s/Containerfile", host->paths->data, recipe);
        if (!ch_exists(own) && !ch_exists(installed))
            return ch_fail(err, "the variant %s needs the recipe %s; put it in %s", item->name,
                           recipe, own);
        ch_strvec_push(files, ch_exists(own) ? own : installed);
    }
    return 0;
}

static int build_step(const ch_host *host, const variant *item, const char *file, const char *base,
                      const char *result, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (ch_read_file(file, 1 << 20, &text, err) < 0)
        return -1;
    /* An engine warns about each argument that the recipe has no use for. */
    CH_AUTO_STRVEC ch_strvec arguments = {0};
    CH_EACH_STRING (argument, ch_strvec_list(&item->build_arguments)) {
        CH_AUTO char *name = ch_copy_n(argument, strcspn(argument, "="));
        if (strstr(ch_strbuf_text(&text), name))
            ch_strvec_push(&arguments, argument);
    }
    ch_strvec_pushf(&arguments, "BASE_IMAGE=%s", base);
    CH_AUTO char *context = ch_path_parent(file);
    const ch_build build = {.size = sizeof build,
                            .reference = result,
                            .containerfile = file,
                            .context = context,
                            .arguments = ch_strvec_list(&arguments)};
    host->say(host, CH_LEVEL_INFO, "building %s on %s", file, base);
    if (host->build_image(host, &build, err) < 0)
        return ch_fail_within(err, "cannot build the variant %s from %s", item->name, file);
    return 0;
}

int build_variant(const ch_host *host, const char *name, ch_error *err)
{
    const variant *item = catalogue_need(host, name, err);
    CH_AUTO_STRVEC ch_strvec files = {0};
    const ch_plugin *runtime = NULL;
    if (!item || find_recipes(host, item, &files, err) < 0 ||
        host->image_runtime(host, &runtime, err) < 0)
        return -1;

    /* Only the last step gets the name that runs use, so a failed build changes nothing. */
    const char *image = ch_setting_text(host, "image.build_base");
    for (size_t i = 0; i < files.count; i++) {
        const char *result =
            i + 1 == files.count
                ? built_name(host, item)
                : host->keep(host, "localhost/copilot_here/steps:%s-%zu", item->name, i + 1);
        if (build_step(host, item, files.items[i], image, result, err) < 0)
            return -1;
        image = result;
    }
    CH_AUTO char *record = record_of(host, runtime->name, item);
    if (ch_write_file(record, image, 0600, true, err) < 0)
        return -1;
    printf("Built %s. Runs of the variant %s on %s now use it.\n", image, item->name,
           runtime->name);
    return 0;
}

int forget_built_variant(const ch_host *host, const char *name, ch_error *err)
{
    const variant *item = catalogue_need(host, name, err);
    if (!item)
        return -1;
    CH_AUTO char *records = record_of(host, "", item);
    if (ch_remove_tree(records, err) < 0)
        return -1;
    printf("Runs of the variant %s use %s.\n", item->name, reference_of(host, item->name));
    return 0;
}
