/* An agent's lasting state: its own, apart from the host's copy and from other agents'. */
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
    bool shared = ch_equal(ch_setting_text(host, "agent.state"), "shared");
    if (shared && index == 0 && profile->shared_state)
        return ch_path_join(host->paths->home, profile->shared_state);
    return ch_path_join(host->state_folder(host), profile->state.items[index]);
}

/* A folder inside another is already kept, and the sandbox could make a link of its source. */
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

bool agent_is_signed_in(const ch_host *host, const ch_plan *plan)
{
    const char *const *words = ch_strvec_list(&agent_chosen(host)->sign_in);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (!words[0] || agent_read_state(host, plan, words[0], &text, &(ch_error){0}) <= 0)
        return false;
    /* Signing out can leave an empty object. */
    if (!words[1])
        return strchr(text.data, ':') != NULL;
    CH_EACH_STRING (word, words + 1) {
        const char *found = strstr(text.data, word);
        if (found && found[strlen(word) + strspn(found + strlen(word), "\":{ \t\r\n")] != '}')
            return true;
    }
    return false;
}

int agent_note_sign_in(const ch_host *host, ch_plan *plan, ch_error *err)
{
    if (!agent_is_signed_in(host, plan))
        return 0;
    CH_AUTO char *text =
        ch_format("A credential is inside the sandbox, in ~/%s, from signing in there",
                  agent_chosen(host)->sign_in.items[0]);
    return CH_ADD(host, plan, err, ch_note, .text = text);
}
