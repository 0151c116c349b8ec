/* Gives the sandbox a filtered Docker API. The program that serves it is in serve/ and judge/. */
#include "plugin.h"

#include "reference.h"
#include "util/entries.h"

/* Ryuk is the container with which Testcontainers cleans up. The broker does that itself, so Ryuk
 * is used only if the user has allowed its image. */
static bool allows_reaper(const struct rules *rules)
{
    CH_EACH_STRING (pattern, ch_strvec_list(&rules->images))
        if (strstr(pattern, "ryuk"))
            return true;
    return reference_allowed(ch_strvec_list(&rules->images), "testcontainers/ryuk");
}

static int add_variables(const ch_host *host, ch_plan *plan, const struct rules *rules,
                         ch_error *err)
{
    const char *const variables[][2] = {
        {"DOCKER_HOST", "unix://" SANDBOX_SOCKET},
        {"DOCKER_BUILDKIT", "0"},
        {"COMPOSE_BAKE", "false"},
        {"TESTCONTAINERS_HOST_OVERRIDE", "127.0.0.1"},
        {"TESTCONTAINERS_RYUK_CONTAINER_PRIVILEGED", "false"},
        {"TESTCONTAINERS_RYUK_DISABLED", allows_reaper(rules) ? "false" : "true"},
    };
    for (size_t i = 0; i < CH_COUNT(variables); i++)
        if (ch_add_variable(host, plan, variables[i][0], variables[i][1], err) < 0)
            return -1;
    return 0;
}

static int contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    struct state *state = host->state;
    const ch_source *source = NULL;
    rules_free(&state->rules);
    if (read_rules(host, false, &source, &state->rules, err) < 0)
        return -1;
    bool asked = ch_setting_on(host, "broker.enabled");
    if (!asked && !state->rules.switches.enabled)
        return 0;
    state->text = source ? source->text : "{}";
    if (CH_ADD(host, plan, err, ch_gate, .entry.flags = CH_ENTRY_CLAIMED,
               .entry.layer = asked || !source ? CH_LAYER_FLAG : source->layer,
               .entry.origin = asked || !source ? "--dind" : source->path, .use = CH_GATE_ENGINE,
               .path = SANDBOX_SOCKET) < 0 ||
        add_variables(host, plan, &state->rules, err) < 0)
        return -1;
    CH_AUTO char *images = ch_list_join(ch_strvec_list(&state->rules.images), ", ");
    CH_AUTO char *note =
        ch_format("Docker broker: %s", state->rules.switches.monitor ? "monitoring only"
                                       : *images                     ? images
                                                                     : "no image is allowed yet");
    return CH_ADD(host, plan, err, ch_note, .text = note);
}

static void release(const ch_host *host)
{
    rules_free(&((struct state *)host->state)->rules);
}

static const ch_ops ops = {
    .size = sizeof ops,
    .contribute = contribute,
    .start = broker_start,
    .attach = broker_attach,
    .stop = broker_stop,
    .release = release,
    .recover = broker_recover,
};

CH_PLUGIN(.kind = CH_KIND_POLICER, .order = 10, .name = "docker-broker",
          .help = "a filtered Docker API, for --dind", .state_size = sizeof(struct state),
          .options = broker_options, .settings = broker_settings, .files = broker_files,
          .ops = &ops)
