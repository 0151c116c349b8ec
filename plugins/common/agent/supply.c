/* Puts the agent's program into the sandbox. It comes from the store, or else from the image or the
 * host. */
#include "common/agent/agent.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/spawn.h"
#include "util/text.h"

int agent_add_program(const ch_host *host, ch_plan *plan, ch_error *err)
{
    CH_AUTO char *source = ch_path_join(store_root(host), agent_chosen(host)->name);
    if (host->request->agent_optional && !ch_exists(source) &&
        !ch_equal(ch_setting_text(host, "agent.source"), "system"))
        return ch_fail(err, "the agent has not been fetched yet");
    return CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_AGENT,
                  .entry.flags = CH_ENTRY_PENDING, .source = source, .target = STORE_SANDBOX_FILES,
                  .access = CH_ACCESS_READ_ONLY);
}

static const char *place_name(const ch_image *image)
{
    return image ? image->reference : "this system";
}

/* Whether one of the user's extra mounts supplies the program. The probe runs without those mounts,
 * so it cannot find such a program. */
static bool is_mounted(const ch_host *host, const ch_plan *plan, const char *program)
{
    CH_EACH (ch_mount, mount, host, plan) {
        CH_AUTO char *inside = ch_path_join(mount->source, program);
        CH_AUTO char *in_bin = ch_format("%s/bin/%s", mount->source, program);
        if (ch_equal(mount->entry.role, CH_ROLE_EXTRA) &&
            (ch_equal(ch_path_name(mount->target), program) || ch_exists(inside) ||
             ch_exists(in_bin)))
            return true;
    }
    return false;
}

int agent_probe(const ch_host *host, const ch_plan *plan, const agent_profile *profile,
                ch_error *err)
{
    agent_context *context = host->state;
    CH_AUTO_STRVEC ch_strvec programs = {0};
    platform_facts_free(&context->facts);
    ch_strvec_extend(&programs, ch_strvec_list(&profile->needs));
    ch_strvec_push(&programs, profile->package.command);
    for (size_t i = 0; i < profile->downloads.count; i += 2)
        ch_strvec_push(&programs, profile->downloads.items[i]);
    if (platform_probe(host, ch_image_of(host, plan), ch_strvec_list(&programs), context->fragments,
                       &context->facts, err) < 0)
        return -1;
    CH_EACH_STRING (need, ch_strvec_list(&programs))
        if (!ch_equal(need, profile->package.command) && is_mounted(host, plan, need))
            ch_strvec_push(&context->facts.found, need);
    return 0;
}

int agent_check_fit(const ch_host *host, const agent_profile *profile, const ch_image *image,
                    ch_error *err)
{
    const platform_facts *facts = &((const agent_context *)host->state)->facts;
    const store_package *package = &profile->package;
    if (!package->name)
        return ch_fail(err, "the profile of %s names no npm package", profile->name);
    if (facts->id == PLATFORM_COUNT || (store_is_native(package) && !package->builds[facts->id]))
        return ch_fail(err,
                       "%s has no build for %s, which is %s; choose another image with --image",
                       package->name, place_name(image), facts->name);
    CH_EACH_STRING (need, ch_strvec_list(&profile->needs))
        if (!ch_list_has(ch_strvec_list(&facts->found), need))
            return ch_fail(err,
                           "%s needs %s, which %s does not have; install it there, or choose "
                           "an image that has it",
                           profile->name, need, place_name(image));
    return 0;
}

static int mount_program(const ch_host *host, ch_plan *plan, const char *source, const char *target,
                         ch_error *err)
{
    return CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_AGENT, .source = source,
                  .target = target, .access = CH_ACCESS_READ_ONLY);
}

static int put_on_path(const ch_host *host, ch_plan *plan, const char *folder, ch_error *err)
{
    return CH_ADD(host, plan, err, ch_variable, .name = "PATH", .value = folder,
                  .join = CH_JOIN_PREPEND_PATH);
}

static int acquire(const ch_host *host, const store_package *package, ch_error *err)
{
    agent_context *context = host->state;
    int found = store_acquire(host, package, context->facts.id, &context->version, err);
    if (found)
        return found < 0 ? -1 : 0;
    if (host->request->agent_optional)
        return ch_fail(err, "this build of the agent has not been fetched yet");
    const char *held = store_held(host, package), *version;
    if (store_fill(host, package, context->facts.id, held ? held : "latest", &version, err) < 0)
        return ch_fail_adding(err,
                              "\nCheck the network and npm's settings, then run: copilot_here "
                              "--install-tool %s",
                              package->agent);
    found = store_acquire(host, package, context->facts.id, &context->version, err);
    if (!found)
        return ch_fail(err, "%s %s was replaced meanwhile; try again", package->name, version);
    return found < 0 ? -1 : 0;
}

/* At most once a day, starts a background process that fetches a newer version for later runs. */
static void look_for_newer(const ch_host *host, const ch_plan *plan, const agent_profile *profile)
{
    const agent_context *context = host->state;
    if (!ch_setting_on(host, "agent.updates") || ch_network_of(host, plan) == CH_NETWORK_NONE ||
        !store_look_is_due(host, &profile->package, context->facts.id))
        return;
    const ch_process refresh = {
        .argv = CH_LIST(host->paths->program, context->refresh_option, profile->name),
        .folder = store_root(host),
        .detached = true};
    ch_error err;
    if (ch_spawn(&refresh, NULL, &err) < 0)
        host->say(host, CH_LEVEL_DEBUG, "%s", err.message);
}

/* Mounts the store's version of the agent. If that cannot be fetched or unpacked, the plan is
 * unchanged, so the caller can fall back to another copy. */
static int use_store(const ch_host *host, ch_plan *plan, const agent_profile *profile,
                     const ch_image *image, ch_error *err)
{
    const store_package *package = &profile->package;
    const store_version *version = &((const agent_context *)host->state)->version;
    if (agent_check_fit(host, profile, image, err) < 0 || acquire(host, package, err) < 0)
        return -1;
    const char *unpacked;
    if (package->unpack_variable &&
        (store_unpack(host, package, version, image, &unpacked, err) < 0 ||
         mount_program(host, plan, unpacked, STORE_SANDBOX_UNPACKED, err) < 0 ||
         agent_add_compiled_code(host, plan, unpacked, err) < 0 ||
         ch_add_variable(host, plan, package->unpack_variable, STORE_SANDBOX_UNPACKED, err) < 0))
        return -1;
    CH_AUTO char *files = ch_path_join(version->folder, "files");
    if (mount_program(host, plan, files, STORE_SANDBOX_FILES, err) < 0)
        return -1;
    look_for_newer(host, plan, profile);
    return put_on_path(host, plan, STORE_SANDBOX_FILES "/bin", err);
}

/* Mounts the host's own copy of the program, since it may be in the user's home, which the sandbox
 * cannot see. If npm installed it, the whole node_modules folder is mounted. */
static int use_host_copy(const ch_host *host, ch_plan *plan, const char *command, ch_error *err)
{
    CH_AUTO char *found = ch_find_program(command);
    if (!found)
        return ch_fail(err, "%s is no longer on the PATH", command);
    CH_AUTO char *program = ch_path_resolve(found);
    const char *modules = strstr(program, "/node_modules/");
    const char *tail = modules ? modules + 1 : ch_path_name(program);
    size_t top = strcspn(tail, "/");
    CH_AUTO char *source = ch_copy_n(program, (size_t)(tail - program) + top);
    CH_AUTO char *target = ch_format(STORE_SANDBOX_FILES "/%.*s", (int)top, tail);
    CH_AUTO char *inside = ch_path_join(STORE_SANDBOX_FILES, tail);
    CH_AUTO char *bin = ch_path_join(host->place(plan)->share, "agent-bin");
    CH_AUTO char *link = ch_path_join(bin, command);
    if (ch_make_folders(bin, 0755, err) < 0 || mount_program(host, plan, source, target, err) < 0)
        return -1;
    if (symlink(inside, link) < 0)
        return ch_fail_errno(err, "cannot make %s", link);
    return put_on_path(host, plan, CH_SANDBOX_SHARE "/agent-bin", err);
}

int agent_supply(const ch_host *host, ch_plan *plan, ch_error *err)
{
    agent_context *context = host->state;
    store_release(&context->version); /* a command may supply more than one side plan */
    const agent_profile *profile = agent_chosen(host);
    const char *command = profile->package.command, *source = ch_setting_text(host, "agent.source");
    const ch_image *image = ch_image_of(host, plan);
    const ch_entry *pending = host->find(plan, ch_mount_kind, CH_ROLE_AGENT);
    if (pending)
        host->remove(plan, pending);
    if (agent_probe(host, plan, profile, err) < 0)
        return -1;
    bool has_own = ch_list_has(ch_strvec_list(&context->facts.found), command);
    if (profile->package.name && !ch_equal(source, "system")) {
        if (use_store(host, plan, profile, image, err) == 0)
            return 0;
        if (!has_own || ch_equal(source, "store") || host->request->agent_optional)
            return -1;
        host->say(host, CH_LEVEL_WARNING, "%s\nUsing the copy of %s in %s instead", err->message,
                  command, place_name(image));
    }
    if (!has_own)
        return ch_fail(err, "%s has no %s on its PATH; install it there, or %s", place_name(image),
                       command,
                       profile->package.name ? "set agent.source to auto"
                                             : "name its npm package in the profile");
    return image ? 0 : use_host_copy(host, plan, command, err);
}
