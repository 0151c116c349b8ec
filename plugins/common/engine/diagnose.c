/* Why a container did not start, in one message with the next step. */
#include "parts.h"

#include "util/entries.h"

static const struct {
    const char *sign;
    const char *fix;
} causes[] = {
    /* A NULL fix means that the engine cannot see our files. Where a sign has no first letter, it
     * matches both upper and lower case. */
    {"bind source path does not exist", NULL},
    {"statfs ", NULL},
    {"ounts denied", NULL},
    {"unknown flag", "correct SANDBOX_FLAGS"},
    {"unknown shorthand flag", "correct SANDBOX_FLAGS"},
    {"invalid argument \"", "correct SANDBOX_FLAGS"},
    {"exec format error", "use an image for this machine's architecture"},
    {"nknown runtime", "register that OCI runtime with the engine, or correct --oci-runtime"},
    {"invalid runtime name", "register that OCI runtime with the engine, or correct --oci-runtime"},
    {"default OCI runtime", "install that OCI runtime, or correct --oci-runtime"},
    {"no space left", "free some of the engine's disk"},
};

static void fail_from_complaint(const ch_host *host, const ch_plan *plan, const char *complaint,
                                ch_error *err)
{
    const struct engine *engine = host->state;
    const char *title = engine->dialect->title;
    const ch_engine_network *network = CH_FIRST(ch_engine_network, host, plan);
    const char *fix = "run copilot_here --doctor";
    if (network && strstr(complaint, "network") && strstr(complaint, network->name))
        fix = "create that network, or correct SANDBOX_FLAGS";
    for (size_t i = 0; i < CH_COUNT(causes); i++)
        if (strstr(complaint, causes[i].sign))
            fix = causes[i].fix;
    if (fix) {
        (void)ch_fail(err, "%s could not start the sandbox: %s\nTo fix it, %s", title, complaint,
                      fix);
        return;
    }
    engine_forget_shared_folders(host);
    (void)ch_fail(err,
                  "%s cannot see this machine's files: %s\nTo fix it, share that folder with "
                  "the engine's virtual machine, or set runtime.files to copy",
                  title, complaint);
}

/* Queries the engine first, since that is more reliable than parsing the CLI's error messages,
 * which change between versions. */
void engine_diagnose(const ch_host *host, const ch_plan *plan, const char *complaint, ch_error *err)
{
    struct engine *engine = host->state;
    const ch_image *image = CH_FIRST(ch_image, host, plan);
    ch_image_facts facts;
    ch_error cause;
    engine->info_is_fresh = false;
    if (engine_learn(host, true, &cause) < 0)
        *err = cause;
    else if (engine_inspect(host, image->reference, &facts, &cause) == 0 && !facts.id)
        (void)ch_fail(err,
                      "%s does not have the image %s\nTo fix it, run without --no-pull, or build "
                      "that image, or choose another with --image",
                      engine->dialect->title, image->reference);
    else if (*complaint)
        fail_from_complaint(host, plan, complaint, err);
}
