/* Checks the project's .copilot_here/Containerfile, and builds it on top of the chosen image. */
#include "project.h"

#include "common/image/build.h"
#include "common/image/pull.h"
#include "util/digest.h"
#include "util/path.h"
#include "util/text.h"

/* The words that start an instruction which runs or sets something inside the base image. */
static const char *const allowed_instructions[] = {"RUN",     "ENV",   "ARG",   "USER",
                                                   "WORKDIR", "SHELL", "LABEL", NULL};

/* Nothing may bring in another image or a file of the host, or loosen the build's own sandbox. */
static int check_instruction(const char *instruction, ch_error *err)
{
    CH_AUTO char *word = ch_copy_n(instruction, strcspn(instruction, " \t"));
    const char *rest = instruction + strlen(word);
    rest += strspn(rest, " \t");
    if (ch_equal_any_case(word, "FROM"))
        return ch_fail(err,
                       "it is built on the project's image, so remove \"%.200s\"; choose "
                       "that image with --set-image",
                       instruction);
    if (!ch_list_has_any_case(allowed_instructions, word)) {
        CH_AUTO char *allowed = ch_list_join(allowed_instructions, ", ");
        return ch_fail(err,
                       "\"%.200s\" is not allowed, since the build gets no other file or "
                       "image; use %s",
                       instruction, allowed);
    }
    /* Refuse any character that is not visible ASCII too. An engine skips other kinds of white
     * space, so one of those could hide a flag from this check. */
    if (*rest == '-' || (*rest && (*rest < '!' || *rest > '~')))
        return ch_fail(err,
                       "\"%.200s\" starts with a flag, which could open the host to the build; "
                       "remove it",
                       instruction);
    if (ch_has_suffix(instruction, "\\"))
        return ch_fail(err, "\"%.200s\" ends in a backslash; remove it", instruction);
    return 0;
}

static int read_instructions(const ch_source *source, ch_strvec *instructions, ch_error *err)
{
    build_split_instructions(source->text, instructions);
    CH_EACH_STRING (instruction, ch_strvec_list(instructions))
        if (check_instruction(instruction, err) < 0)
            return ch_fail_within(err, "%s", source->path);
    return 0;
}

int project_describe(const ch_host *host, const ch_source *source, ch_effects *effects,
                     ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec instructions = {0};
    if (read_instructions(source, &instructions, err) < 0)
        return -1;
    host->effect(effects, CH_EFFECT_GRANT, "build their own image, as its root and with %s",
                 build_uses_run_network(host, CH_LAYER_GLOBAL, false) ? "the run's own network"
                                                                      : "an open network");
    CH_EACH_STRING (instruction, ch_strvec_list(&instructions))
        host->effect(effects, CH_EFFECT_GRANT, "build it with: %s", instruction);
    return 0;
}

const ch_source *project_file(const ch_host *host)
{
    CH_EACH_SOURCE (source, host, PROJECT_FILE)
        if (source->layer == CH_LAYER_LOCAL)
            return source;
    return NULL;
}

/* The engine gets the instructions as they were checked, and an empty folder as the context. */
static int build(const ch_host *host, const ch_plan *plan, const char *base, const ch_strvec *steps,
                 const char *image, ch_error *err)
{
    CH_AUTO char *context = ch_path_join(host->place(plan)->folder, "build-context");
    CH_AUTO_STRVEC ch_strvec instructions = {0};
    ch_strvec_pushf(&instructions, "FROM %s", base);
    ch_strvec_push(&instructions, "USER root");
    ch_strvec_extend(&instructions, ch_strvec_list(steps));
    const image_build request = {.reference = image,
                                 .instructions = ch_strvec_list(&instructions),
                                 .context = context,
                                 .uses_run_network =
                                     build_uses_run_network(host, CH_LAYER_FLAG, false)};
    return build_run(host, plan, &request, err);
}

int project_image(const ch_host *host, const ch_plan *plan, const char *base, const char **image,
                  ch_error *err)
{
    const ch_source *source = project_file(host);
    CH_AUTO_STRVEC ch_strvec instructions = {0};
    const ch_image_facts *facts = NULL;
    if (read_instructions(source, &instructions, err) < 0 ||
        host->inspect_image(host, base, &facts, err) < 0)
        return -1;
    if (!facts->id)
        return ch_fail(err,
                       "%s builds on the image %s, which is not on this machine; allow a pull, "
                       "or choose another with --image",
                       source->path, base);

    CH_AUTO char *steps = ch_list_join(ch_strvec_list(&instructions), "\n");
    CH_AUTO char *inputs = ch_format("%s\n%s", facts->id, steps);
    CH_AUTO char *version = ch_digest(inputs, strlen(inputs));
    CH_AUTO char *owner = ch_digest(source->path, strlen(source->path));
    CH_AUTO char *repository = ch_format("localhost/copilot_here/project-%.16s", owner);
    *image = host->keep(host, "%s:%.32s", repository, version);
    int present = has_image(host, *image, err);
    if (present)
        return present < 0 ? -1 : 0;

    host->say(host, CH_LEVEL_INFO, "building %s on %s", source->path, base);
    if (build(host, plan, base, &instructions, *image, err) < 0)
        return ch_fail_within(err, "cannot build %s", source->path);
    clean_up(host, repository, *image);
    return 0;
}
