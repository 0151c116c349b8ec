/* A plugin's profiles, and the steps of a run that are the same for every agent. */
#include "common/agent/agent.h"

#include "util/entries.h"
#include "util/text.h"

const char *const agent_sources[] = {"auto", "store", "system", NULL};

int agent_declare(const ch_host *host, const char *name, const char *path, ch_error *err)
{
    agent_context *context = host->state;
    context->profiles = ch_resize(context->profiles, context->count + 1, sizeof *context->profiles);
    agent_profile *profile = &context->profiles[context->count];
    if (agent_profile_read(host, name, path, profile, err) < 0) {
        agent_profile_free(profile);
        return -1;
    }
    context->count++;
    const ch_agent agent = {
        .size = sizeof agent,
        .name = profile->name,
        .help = profile->help ? profile->help : profile->package.command,
        .aliases = ch_strvec_list(&profile->aliases),
        .invocations = ch_strvec_list(&profile->invocations),
        .subcommands = ch_strvec_list(&profile->subcommands),
        .plain_flags = ch_strvec_list(&profile->plain_flags),
        .value_flags = ch_strvec_list(&profile->value_flags),
        .optional_flags = ch_strvec_list(&profile->optional_flags),
        .variadic_flags = ch_strvec_list(&profile->variadic_flags),
        .yolo_flags = ch_strvec_list(&profile->yolo_flags),
        .yolo_variables = ch_strvec_list(&profile->yolo_variables),
    };
    return host->declare_agent(host, &agent, err) < 0 ? ch_fail_within(err, "%s", path) : 0;
}

const agent_profile *agent_find(const ch_host *host, const char *name)
{
    const agent_context *context = host->state;
    for (size_t i = 0; i < context->count; i++)
        if (ch_equal(context->profiles[i].name, name))
            return &context->profiles[i];
    return NULL;
}

const agent_profile *agent_chosen(const ch_host *host)
{
    return agent_find(host, host->request->agent->name);
}

int agent_contribute(const ch_host *host, ch_plan *plan, ch_error *err)
{
    if (agent_add_program(host, plan, err) < 0 || agent_add_state(host, plan, err) < 0 ||
        agent_add_files(host, plan, err) < 0 || agent_add_service(host, plan, err) < 0)
        return -1;
    return agent_add_providers(host, plan, err);
}

int agent_adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    return agent_note_sign_in(host, plan, err) < 0 ? -1 : agent_add_command(host, plan, err);
}

/* Some agents download a helper program, such as ripgrep, if it is missing. When the network is
 * filtered or off they cannot, so this tells the user which package to install. */
static int note_downloads(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const agent_context *context = host->state;
    const agent_profile *profile = agent_chosen(host);
    if (ch_network_of(host, plan) < CH_NETWORK_FILTERED)
        return 0;
    for (const char *const *pair = ch_strvec_list(&profile->downloads); *pair; pair += 2)
        if (!ch_list_has(ch_strvec_list(&context->facts.found), pair[0]) &&
            CH_ADD(host, plan, err, ch_note,
                   .text = host->keep(
                       host, "%s uses %s and cannot download it here; install the package %s %s",
                       profile->name, pair[0], pair[1],
                       ch_image_of(host, plan) ? "in the image" : "on the host")) < 0)
            return -1;
    return 0;
}

int agent_prepare(const ch_host *host, ch_plan *plan, ch_error *err)
{
    if (agent_supply(host, plan, err) < 0 || note_downloads(host, plan, err) < 0)
        return -1;
    return agent_write_files(host, plan, err);
}

void agent_release(const ch_host *host)
{
    agent_context *context = host->state;
    store_release(&context->version);
    platform_facts_free(&context->facts);
    for (size_t i = 0; i < context->count; i++)
        agent_profile_free(&context->profiles[i]);
    free(context->profiles);
}
