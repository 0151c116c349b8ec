/* An agent's state: the folders, such as ~/.claude, that are kept between runs. They are separate
 * from the user's own folders of those names, and from other agents' state. */
#include "common/agent/agent.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    FILE_LIMIT = 16 << 20
};

static char *source_of(const ch_host *host, const agent_profile *profile, size_t index)
{
    bool shared =
        ch_equal(ch_setting_text(host, "agent.state"), "shared") && !host->copies_files(host);
    if (shared && index == 0 && profile->shared_state)
        return ch_path_join(host->paths->home, profile->shared_state);
    return ch_path_join(host->state_folder(host), profile->state.items[index]);
}

/* Whether this state folder lies inside another. It then gets no mount of its own: the outer one
 * keeps it already, and the sandbox could replace the inner mount's source with a symlink. */
static bool is_nested(const ch_strvec *folders, size_t index)
{
    CH_AUTO char *folder = ch_path_join("/", folders->items[index]);
    CH_EACH_STRING (other, ch_strvec_list(folders)) {
        CH_AUTO char *outer = ch_path_join("/", other);
        const char *rest = ch_path_below(folder, outer);
        if (rest && *rest)
            return true;
    }
    return false;
}

int agent_add_state(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const agent_profile *profile = agent_chosen(host);
    if (!host->state_folder(host))
        return CH_ADD(host, plan, err, ch_note, .text = "The agent keeps no state from this run");
    for (size_t i = 0; i < profile->state.count; i++) {
        CH_AUTO char *source = source_of(host, profile, i);
        CH_AUTO char *target = ch_path_join(CH_SANDBOX_HOME, profile->state.items[i]);
        if (!is_nested(&profile->state, i) &&
            CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_STATE, .source = source,
                   .target = target, .access = CH_ACCESS_READ_WRITE) < 0)
            return -1;
    }
    return 0;
}

/* Finds where ~/`path` is on the host: `folder` is the source of its mount, and `rest` the path
 * below that. Returns false unless the mount is the agent's state or the sandbox's home. */
static bool locate(const ch_host *host, const ch_plan *plan, const char *path, const char **folder,
                   const char **rest)
{
    const char *inside = host->keep(host, CH_SANDBOX_HOME "/%s", path);
    const ch_mount *mount = ch_mount_holding(host, plan, inside);
    if (!mount ||
        !(ch_equal(mount->entry.role, CH_ROLE_STATE) || ch_equal(mount->entry.role, CH_ROLE_HOME)))
        return false;
    *folder = mount->source;
    *rest = ch_path_below(inside, mount->target);
    return true;
}

int agent_read_state(const ch_host *host, const ch_plan *plan, const char *path, ch_strbuf *text,
                     ch_error *err)
{
    const char *folder, *rest;
    if (!locate(host, plan, path, &folder, &rest))
        return 0;
    return ch_read_below(folder, rest, FILE_LIMIT, text, err);
}

int agent_write_state(const ch_host *host, const ch_plan *plan, const char *path,
                      const ch_strbuf *content, mode_t mode, ch_error *err)
{
    const char *folder, *rest;
    if (!locate(host, plan, path, &folder, &rest))
        return ch_fail(err, "~/%s is not in the agent's state; is something mounted over it?",
                       path);
    return ch_write_below(folder, rest, ch_strbuf_text(content), content->length, mode, false, err);
}

/* Whether the JSON text has one of the keys in `words` with a value that is not empty. With no
 * words, any key counts. */
static bool holds_credential(const char *text, const char *const *words)
{
    /* Signing out can leave an empty object. */
    if (!words[0])
        return strchr(text, ':') != NULL;
    CH_EACH_STRING (word, words) {
        const char *found = strstr(text, word);
        if (found && found[strlen(word) + strspn(found + strlen(word), "\":{ \t\r\n")] != '}')
            return true;
    }
    return false;
}

/* Reads from the folder that a run would mount. */
static int read_without_plan(const ch_host *host, const char *path, ch_strbuf *text)
{
    const agent_profile *profile = agent_chosen(host);
    for (size_t i = 0; host->state_folder(host) && i < profile->state.count; i++) {
        const char *rest = ch_path_below(path, profile->state.items[i]);
        CH_AUTO char *source = source_of(host, profile, i);
        if (rest && !is_nested(&profile->state, i))
            return ch_read_below(source, rest, FILE_LIMIT, text, &(ch_error){0});
    }
    return 0;
}

/* The file of the state that holds a credential, or NULL. `plan` may be NULL. */
static const char *find_sign_in(const ch_host *host, const ch_plan *plan)
{
    const agent_profile *profile = agent_chosen(host);
    const ch_strvec *places[] = {&profile->sign_in, &profile->other_sign_in};
    for (size_t i = 0; i < CH_COUNT(places); i++) {
        const char *const *words = ch_strvec_list(places[i]);
        CH_AUTO_STRBUF ch_strbuf text = {0};
        if (!words[0])
            continue;
        int found = plan ? agent_read_state(host, plan, words[0], &text, &(ch_error){0})
                         : read_without_plan(host, words[0], &text);
        if (found > 0 && holds_credential(ch_strbuf_text(&text), words + 1))
            return words[0];
    }
    return NULL;
}

bool agent_is_signed_in(const ch_host *host, const ch_plan *plan)
{
    return !host->copies_files(host) && find_sign_in(host, plan) != NULL;
}

/* Hides a file of the state that holds a credential, so that it is not sent to another machine.
 * `place` is the profile's `sign_in` or `other_sign_in`. */
static int hide_sign_in_file(const ch_host *host, ch_plan *plan, const ch_strvec *place,
                             ch_error *err)
{
    const char *const *words = ch_strvec_list(place);
    const char *folder, *rest;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    int found = words[0] && locate(host, plan, words[0], &folder, &rest)
                    ? ch_read_below(folder, rest, FILE_LIMIT, &text, err)
                    : 0;
    if (found <= 0 || !holds_credential(ch_strbuf_text(&text), words + 1))
        return found < 0 ? -1 : 0;
    if (CH_ADD(host, plan, err, ch_mount, .entry.role = CH_ROLE_COVER,
               .source = host->keep(host, "%s/%s", folder, rest),
               .target = host->keep(host, CH_SANDBOX_HOME "/%s", words[0]),
               .access = CH_ACCESS_HIDDEN) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_note,
                  .text =
                      host->keep(host, "~/%s holds a saved sign-in, so it is not sent", words[0]));
}

int agent_note_sign_in(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const agent_profile *profile = agent_chosen(host);
    if (host->copies_files(host))
        return hide_sign_in_file(host, plan, &profile->sign_in, err) < 0
                   ? -1
                   : hide_sign_in_file(host, plan, &profile->other_sign_in, err);
    const char *file = find_sign_in(host, plan);
    if (!file)
        return 0;
    CH_AUTO char *text =
        ch_format("A credential is inside the sandbox, in ~/%s, from signing in there", file);
    return CH_ADD(host, plan, err, ch_note, .text = text);
}
