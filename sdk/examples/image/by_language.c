/* An image plugin: a Go project runs in the team's Go image, unless the user has chosen another. */
#include <copilot_here/util/entries.h>
#include <copilot_here/util/file.h>

#define ROLE "by-language"

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_value *reference = host->value(host, "by-language.go");
    if (!reference || !ch_exists(host->keep(host, "%s/go.mod", host->paths->project)))
        return 0;
    /* The system layer beats the default image, and yields to the user's files and flags. */
    return CH_ADD(host, plan, err, ch_image, .entry.layer = CH_LAYER_SYSTEM, .entry.role = ROLE,
                  .entry.origin = reference->origin, .reference = reference->text);
}

static int prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_image *image = (const ch_image *)host->find(plan, ch_image_kind, ROLE);
    const ch_image_facts *facts;
    if (!image)
        return 0;
    if (host->inspect_image(host, image->reference, &facts, err) < 0)
        return -1;
    return facts->id ? 0 : host->pull_image(host, image->reference, err);
}

static const ch_setting settings[] = {
    CH_SETTING(.name = "by-language.go", .grant = "run Go projects in the image",
               .help = "the image for projects that have a go.mod"),
    {0},
};

static const ch_ops ops = {.size = sizeof ops, .contribute = contribute, .prepare = prepare};

CH_PLUGIN(.kind = CH_KIND_IMAGE, .order = 50, .name = "by-language",
          .help = "an image for each language", .settings = settings, .ops = &ops)
