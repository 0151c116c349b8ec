/* Builds the agent's command line from the user's request. A "form" is a line of the profile's
 * [forms] section: the words with which this agent expresses one thing, such as `--model {}`. */
#include "common/agent/agent.h"

#include "util/entries.h"
#include "util/file.h"
#include "util/text.h"

#define SLOT "{}"

const char *agent_subcommand(const ch_host *host)
{
    const ch_request *request = host->request;
    const char *first = request->arguments ? request->arguments[0] : NULL;
    return first && ch_list_has(request->agent->subcommands, first) ? first : NULL;
}

/* Appends the form's words, with `value` in place of "{}". If `value` is NULL, --flag={} becomes
 * --flag, and any other word with "{}" is left out. */
static void add_form(ch_strvec *argv, const ch_strvec *form, const char *value)
{
    CH_EACH_STRING (word, ch_strvec_list(form)) {
        const char *slot = strstr(word, SLOT);
        int before = slot ? (int)(slot - word) : 0;
        if (!slot)
            ch_strvec_push(argv, word);
        else if (value)
            ch_strvec_pushf(argv, "%.*s%s%s", before, word, value, slot + strlen(SLOT));
        else if (before > 1 && slot[-1] == '=')
            ch_strvec_pushf(argv, "%.*s", before - 1, word);
    }
}

static void add_mounted_folders(const ch_host *host, const ch_plan *plan, const ch_strvec *form,
                                ch_strvec *argv)
{
    CH_EACH (ch_mount, mount, host, plan) {
        bool is_user_mount = ch_equal(mount->entry.role, CH_ROLE_WORKSPACE) ||
                             ch_equal(mount->entry.role, CH_ROLE_EXTRA);
        bool file = ch_exists(mount->source) && !ch_is_folder(mount->source);
        if (is_user_mount && !file && mount->access != CH_ACCESS_HIDDEN)
            add_form(argv, form, mount->target);
    }
}

static int check_forms(const ch_request *request, const agent_profile *profile, ch_error *err)
{
    const struct {
        bool asked;
        const ch_strvec *form;
        const char *key;
    } uses[] = {
        {request->prompt != NULL, &profile->forms.prompt, "prompt"},
        {request->model != NULL, &profile->forms.model, "model"},
        {request->resume_last, &profile->forms.resume_last, "continue"},
        {request->resume, &profile->forms.resume, "resume"},
        {request->yolo, &profile->forms.yolo, "yolo"},
    };
    for (size_t i = 0; i < CH_COUNT(uses); i++)
        if (uses[i].asked && !uses[i].form->count)
            return ch_fail(err,
                           "the profile of %s has no \"%s\" in [forms]; add it, or put the "
                           "agent's own flag after --",
                           profile->name, uses[i].key);
    return 0;
}

/* Whether the user gave one of these words to the agent, alone or as WORD=VALUE. */
static bool has_any(const ch_request *request, const ch_strvec *words)
{
    CH_EACH_STRING (argument, request->arguments) {
        CH_AUTO char *name = ch_copy_n(argument, strcspn(argument, "="));
        if (ch_list_has(ch_strvec_list(words), name))
            return true;
    }
    return false;
}

/* In an interactive session, some agents need extra arguments to ask before they act, or to use an
 * API key from the environment. */
static void add_interactive_words(const ch_host *host, const ch_plan *plan,
                                  const agent_profile *profile, ch_strvec *argv)
{
    const ch_request *request = host->request;
    if (!request->yolo && !has_any(request, &profile->forms.ask_choices))
        add_form(argv, &profile->forms.ask, NULL);
    if (profile->forms.key.count && agent_has_key(profile) && !agent_is_signed_in(host, plan))
        add_form(argv, &profile->forms.key, NULL);
}

/* A browser on the host cannot call back into the sandbox. So this adds the flag for a device-code
 * sign-in to the login subcommand, unless the user chose a method. */
static void add_login_words(const ch_host *host, const agent_forms *forms, ch_strvec *argv)
{
    const ch_request *request = host->request;
    const char *const *words = ch_strvec_list(&forms->login);
    if (words[0] && ch_equal(agent_subcommand(host), words[0]) &&
        (request->terminal || request->attended) && !has_any(request, &forms->login_choices))
        ch_strvec_extend(argv, words + 1);
}

static int add_notes(const ch_host *host, ch_plan *plan, const agent_profile *profile,
                     ch_error *err)
{
    const ch_request *request = host->request;
    if (request->yolo || has_any(request, &profile->yolo_flags))
        return 0;
    if (profile->note && CH_ADD(host, plan, err, ch_note, .text = profile->note) < 0)
        return -1;
    if (!request->prompt || !profile->forms.yolo.count)
        return 0;
    return CH_ADD(host, plan, err, ch_note,
                  .text = "With a prompt nobody can approve a command or an edit, so they are "
                          "refused; pass --yolo to allow them");
}

static void add_session(const ch_host *host, const ch_plan *plan, const agent_forms *forms,
                        ch_strvec *argv)
{
    const ch_request *request = host->request;
    if (request->prompt)
        add_form(argv, &forms->one_shot, NULL);
    if (request->prompt && !request->yolo && !has_any(request, &forms->ask_choices))
        add_form(argv, &forms->refuse, NULL);
    if (request->resume)
        add_form(argv, &forms->resume, request->session);
    else if (request->resume_last)
        add_form(argv, &forms->resume_last, NULL);
    else if (!request->prompt && !ch_list_count(request->arguments))
        add_form(argv, &forms->interactive, NULL);
    if (request->model)
        add_form(argv, &forms->model, request->model);
    if (request->yolo) {
        add_form(argv, &forms->yolo, NULL);
        add_mounted_folders(host, plan, &forms->add_dir, argv);
    }
}

int agent_add_command(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const ch_request *request = host->request;
    const agent_profile *profile = agent_chosen(host);
    if (request->exec)
        return 0;
    CH_AUTO_STRVEC ch_strvec argv = {0};
    ch_strvec_push(&argv, profile->package.command);
    if (!request->agent_help && !agent_subcommand(host)) {
        if (check_forms(request, profile, err) < 0 || add_notes(host, plan, profile, err) < 0)
            return -1;
        add_session(host, plan, &profile->forms, &argv);
        if (!request->prompt)
            add_interactive_words(host, plan, profile, &argv);
    }
    const char *subcommand = agent_subcommand(host);
    if (subcommand &&
        ch_list_has(ch_strvec_list(&profile->forms.interactive_subcommands), subcommand)) {
        if (request->yolo)
            add_form(&argv, &profile->forms.yolo, NULL);
        add_interactive_words(host, plan, profile, &argv);
    }
    ch_strvec_extend(&argv, request->arguments);
    add_login_words(host, &profile->forms, &argv);
    if (request->agent_help)
        add_form(&argv, &profile->forms.help, NULL);
    else if (request->prompt)
        add_form(&argv, &profile->forms.prompt, request->prompt);
    return CH_ADD(host, plan, err, ch_command, .argv = ch_strvec_list(&argv));
}
