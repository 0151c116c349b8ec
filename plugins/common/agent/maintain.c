/* The commands that install, update, remove and examine a plugin's agents in the store. */
#include "common/agent/agent.h"

#include "common/store/side.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <ctype.h>

static int unpack_current(const ch_host *host, const store_package *package, platform_id platform,
                          const ch_image *image, ch_error *err)
{
    if (!package->unpack_variable)
        return 0;
    store_version version = {0};
    const char *folder;
    int result = store_acquire(host, package, platform, &version, err);
    if (result > 0)
        result = store_unpack(host, package, &version, image, &folder, err);
    store_release(&version);
    return result;
}

/* Only a version or a tag is accepted, since npm would also install from a path or a URL. */
static bool is_version_or_tag(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr(".+-", *at))
            return false;
    return isalnum((unsigned char)text[0]);
}

int agent_install(const ch_host *host, const ch_agent *agent, const char *version, ch_error *err)
{
    const agent_context *context = host->state;
    const agent_profile *profile = agent_find(host, agent->name);
    const store_package *package = &profile->package;
    if (version && !is_version_or_tag(version))
        return ch_fail(err, "\"%s\" is not a version; write one such as %s@1.2.3", version,
                       agent->name);
    bool hold = version && !ch_equal(version, "latest");
    ch_plan *plan;
    if (host->build_plan(host, &plan, err) < 0)
        return -1;
    const ch_image *image = ch_image_of(host, plan);
    if ((image && side_get_image(host, image, err) < 0) ||
        agent_probe(host, plan, profile, err) < 0 ||
        agent_check_fit(host, profile, image, err) < 0 ||
        store_fill(host, package, context->facts.id, hold ? version : "latest", &version, err) <
            0 ||
        store_hold(host, package, hold ? version : NULL, err) < 0 ||
        unpack_current(host, package, context->facts.id, image, err) < 0)
        return -1;
    printf("%s %s is ready for %s\n", agent->name, version, context->facts.name);
    if (hold)
        printf("It stays at this version until: copilot_here --install-tool %s\n", agent->name);
    return 0;
}

/* The version that the store has for the platform, or NULL. */
static const char *stored_version(const ch_host *host, const store_package *package,
                                  platform_id platform)
{
    return package->name ? store_current(host, store_build_folder(host, package, platform)) : NULL;
}

static int update_one(const ch_host *host, const store_package *package, ch_error *err)
{
    const char *held = store_held(host, package);
    if (held) {
        printf("%s is held at %s; to move on, run: copilot_here --install-tool %s\n",
               package->agent, held, package->agent);
        return 0;
    }
    for (platform_id platform = 0; platform < PLATFORM_COUNT; platform++) {
        const char *old = stored_version(host, package, platform), *now;
        if (!old)
            continue;
        if (store_fill(host, package, platform, "latest", &now, err) < 0)
            return -1;
        printf("%s for %s is %s %s\n", package->agent, platforms[platform].name,
               ch_equal(old, now) ? "still" : "now", now);
        /* Unpacking with no image needs a runtime such as bubblewrap. If it fails, the next run
         * unpacks the new version. */
        if (platform == platform_of_host() && !ch_equal(old, now) &&
            unpack_current(host, package, platform, NULL, err) < 0)
            host->say(host, CH_LEVEL_DEBUG, "%s", err->message);
    }
    return 0;
}

int agent_refresh(const ch_host *host, CH_UNUSED const ch_option *option, const char *name,
                  ch_error *err)
{
    const agent_profile *profile = agent_find(host, name);
    if (!profile)
        return ch_fail(err, "there is no agent \"%s\"; see --list-tools", name);
    return update_one(host, &profile->package, err);
}

int agent_update(const ch_host *host, ch_error *err)
{
    const agent_context *context = host->state;
    for (size_t i = 0; i < context->count; i++)
        if (update_one(host, &context->profiles[i].package, err) < 0)
            return -1;
    return 0;
}

int agent_uninstall(const ch_host *host, bool purge, ch_error *err)
{
    const agent_context *context = host->state;
    for (size_t i = 0; purge && i < context->count; i++) {
        const agent_profile *profile = &context->profiles[i];
        CH_AUTO char *state = ch_format("%s/agents/%s", host->paths->state, profile->name);
        CH_AUTO char *shared =
            profile->shared_state ? ch_path_join(host->paths->home, profile->shared_state) : NULL;
        if (ch_remove_tree(state, err) < 0 || (shared && ch_remove_tree(shared, err) < 0))
            return -1;
    }
    return ch_remove_tree(store_root(host), err);
}

void agent_doctor(const ch_host *host)
{
    const agent_context *context = host->state;
    for (size_t i = 0; i < context->count; i++) {
        const store_package *package = &context->profiles[i].package;
        for (platform_id platform = 0; platform < PLATFORM_COUNT; platform++) {
            const char *version = stored_version(host, package, platform);
            if (version)
                host->finding(host, CH_LEVEL_INFO,
                              host->keep(host, "%s %s is in the store, for %s%s", package->agent,
                                         version, platforms[platform].name,
                                         store_held(host, package) ? ", and is held" : ""),
                              NULL);
        }
    }
}

const agent_profile *agent_to_examine(const ch_host *host)
{
    return host->request->agent ? agent_chosen(host) : NULL;
}

void agent_doctor_with_sign_in(const ch_host *host)
{
    agent_doctor(host);
    const agent_profile *profile = agent_to_examine(host);
    if (!profile || !profile->secrets)
        return;
    bool ready = agent_has_key(profile) || agent_is_signed_in(host, NULL) ||
                 (profile->endpoint && ch_getenv(profile->endpoint));
    for (const agent_provider *each = profile->providers; each; each = each->next)
        ready = ready || agent_provider_is_on(each);
    if (ready)
        host->finding(
            host, CH_LEVEL_INFO,
            host->keep(host, "%s has a key or is signed in; it was not tried", profile->name),
            NULL);
    else
        host->finding(host, CH_LEVEL_FAULT, host->keep(host, "%s is not signed in", profile->name),
                      host->keep(host, "set %s, or sign in from inside: copilot_here --tool %s",
                                 profile->secrets->name, profile->name));
}
