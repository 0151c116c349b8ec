/* Inspects, pulls, builds and prunes images with Docker or Podman. */
#include "parts.h"

#include "util/file.h"
#include "util/text.h"

#include <ctype.h>

/* A reference is put into a URL and a command line unescaped, so allow only safe characters. */
static int check_reference(const char *reference, ch_error *err)
{
    bool plain = isalnum((unsigned char)*reference) || *reference == '[';
    for (const char *at = reference; *at; at++)
        plain = plain && (isalnum((unsigned char)*at) || strchr("._-/:@[]", *at));
    if (!plain || strstr(reference, "/.") || strstr(reference, "//"))
        return ch_fail(err, "\"%s\" is not the name of an image; write it as NAME[:TAG]",
                       reference);
    return 0;
}

/* These two leave `image` NULL if the engine does not have it. */
static int inspect_by_socket(const ch_host *host, const char *reference, cJSON **image,
                             ch_error *err)
{
    CH_AUTO char *path = ch_format("/images/%s/json", reference);
    CH_AUTO_STRBUF ch_strbuf body = {0};
    int status = engine_get(host->state, path, &body, err);
    if (status < 0 || status == 404)
        return status < 0 ? -1 : 0;
    *image = cJSON_Parse(body.data);
    return status == 200 && *image ? 0 : ch_fail(err, "%s", engine_text(*image, "message"));
}

static int inspect_by_cli(const ch_host *host, const char *reference, cJSON **image, ch_error *err)
{
    const struct engine *engine = host->state;
    const char *store = engine->facts.store;
    CH_AUTO char *stamp = store && ch_exists(store) ? engine_stamp(store) : NULL;
    CH_AUTO char *name = ch_format("image %s", reference);
    if (stamp && (*image = engine_recall(host, name, stamp)))
        return 0;
    const char *format = "--format={\"Id\": \"{{.Id}}\", \"Architecture\": \"{{.Architecture}}\"}";
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (engine_call(host, CH_LIST("image", "inspect", format, reference), &text, err) < 0)
        return strcasestr(err->message, "no such image") || strstr(err->message, "image not known")
                   ? 0
                   : -1;
    *image = cJSON_Parse(text.data);
    if (stamp)
        engine_remember(host, name, stamp, *image);
    return *image ? 0 : ch_fail(err, "the answer is not JSON");
}

int engine_inspect(const ch_host *host, const char *reference, ch_image_facts *facts, ch_error *err)
{
    const struct engine *engine = host->state;
    ENGINE_JSON cJSON *image = NULL;
    if (check_reference(reference, err) < 0 || engine_learn(host, false, err) < 0)
        return -1;
    if ((engine->speaks_docker ? inspect_by_socket : inspect_by_cli)(host, reference, &image, err))
        return ch_fail_within(err, "%s cannot inspect the image %s", engine->dialect->title,
                              reference);
    *facts = (ch_image_facts){.size = sizeof *facts};
    if (image) {
        facts->id = host->keep(host, "%s", engine_text(image, "Id"));
        facts->architecture = host->keep(host, "%s", engine_text(image, "Architecture"));
    }
    return 0;
}

static int run_shown(const ch_strvec *argv, const char *variable, bool keep_output,
                     bool keep_errors, ch_error *err)
{
    ch_process process = {.argv = ch_strvec_list(argv),
                          .env = CH_LIST("DOCKER_CLI_HINTS=false", variable),
                          .out = CH_FD(keep_output ? -1 : STDERR_FILENO),
                          .err = CH_FD(keep_errors ? -1 : STDERR_FILENO),
                          .tied = true};
    if (ch_run(&process, 0, NULL, err) == 0)
        return 0;
    CH_AUTO char *complaint = engine_tidy(err->message);
    return ch_fail(err, "%s", keep_errors ? complaint : "see the engine's output above");
}

int engine_pull(const ch_host *host, const char *reference, ch_error *err)
{
    const struct engine *engine = host->state;
    if (check_reference(reference, err) < 0 || engine_locate(host, err) < 0)
        return -1;
    /* If the CLI writes both progress and errors to standard error, a terminal gets both. Otherwise
     * --quiet drops the progress, and the error is captured. */
    bool shared = engine->dialect->progress_on_stderr;
    bool shown = shared && isatty(STDERR_FILENO);
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_extend(&argv, engine->cli);
    ch_strvec_push(&argv, "pull", reference, shared && !shown ? "--quiet" : NULL);
    return run_shown(&argv, NULL, shared, !shown, err);
}

static int add_build_network(const ch_host *host, const char *network, ch_strvec *argv,
                             ch_error *err)
{
    const struct engine *engine = host->state;
    const char *container = ch_skip_prefix(network, "container:");
    if (!container || !engine->dialect->build_joins_by_path) {
        ch_strvec_pushf(argv, "--network=%s", network);
        return 0;
    }
    CH_AUTO_STRBUF ch_strbuf answer = {0};
    uint64_t pid = 0;
    if (engine_call(host, CH_LIST("container", "inspect", "--format={{.State.Pid}}", container),
                    &answer, err) < 0)
        return -1;
    if (!answer.length || !ch_parse_number(ch_trim(answer.data), INT32_MAX, &pid) || !pid)
        return ch_fail(err, "the container %s, whose network the build needs, has stopped",
                       container);
    ch_strvec_pushf(argv, "--network=ns:/proc/%d/ns/net", (int)pid);
    return 0;
}

int engine_build(const ch_host *host, const ch_build *build, ch_error *err)
{
    const struct engine *engine = host->state;
    if (check_reference(build->reference, err) < 0 || engine_locate(host, err) < 0)
        return -1;
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_extend(&argv, engine->cli);
    ch_strvec_push(&argv, "build", "--force-rm", "--tag", build->reference, "--file",
                   build->containerfile);
    CH_EACH_STRING (argument, build->arguments)
        ch_strvec_push(&argv, "--build-arg", argument);
    if (build->target)
        ch_strvec_push(&argv, "--target", build->target);
    if (build->network && add_build_network(host, build->network, &argv, err) < 0)
        return -1;
    ch_strvec_push(&argv, "--", build->context);
    /* BuildKit cannot join a container's network. */
    bool joins = build->network && !ch_equal(build->network, "none");
    return run_shown(&argv, joins ? "DOCKER_BUILDKIT=0" : NULL, false, false, err);
}

void engine_prune(const ch_host *host, const char *repository, const char *keep, uint32_t days)
{
    const struct engine *engine = host->state;
    CH_AUTO char *program = ch_format("%s/prune-images", host->paths->libexec);
    CH_AUTO char *age = ch_format("%u", days);
    ch_error err;
    if (engine_locate(host, &err) < 0 ||
        ch_spawn(&(ch_process){.argv = CH_LIST(program, engine->cli[0], repository, age, keep),
                               .detached = true},
                 NULL, &err) < 0)
        host->say(host, CH_LEVEL_DEBUG, "old images stay: %s", err.message);
}
