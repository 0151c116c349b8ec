/* --sign-commits: the host signs the sandbox's commits and tags, and the key stays outside. */
#include "mount/git/git.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

static const char role[] = "git-signer";
static const char socket_path[] = "/run/git-signer.sock"; /* also in sign.sh */

static const char *const signing_keys[] = {"commit.gpgsign", "tag.gpgsign",
                                           "tag.forcesignannotated", NULL};

/* Sets git settings through GIT_CONFIG_PARAMETERS, so that they override the repository's
 * config. */
static int override_config(const ch_host *host, ch_plan *plan, const char *words, ch_error *err)
{
    return CH_ADD(host, plan, err, ch_variable, .name = "GIT_CONFIG_PARAMETERS", .value = words,
                  .join = CH_JOIN_APPEND_WORDS);
}

static int switch_off(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const git_state *state = host->state;
    bool signs = false;
    CH_EACH_STRING (key, signing_keys)
        signs = signs || git_config_on(&state->config, key);
    if (!signs)
        return 0;
    if (override_config(host, plan,
                        "'commit.gpgSign=false' 'tag.gpgSign=false' 'tag.forceSignAnnotated=false'",
                        err) < 0)
        return -1;
    if (!state->repository.work_tree)
        return 0;
    return CH_ADD(host, plan, err, ch_note,
                  .text =
                      "Commits made in the sandbox are not signed. With --sign-commits the host "
                      "signs them, and your key stays outside.");
}

/* Reads a setting. If the repository's config overrides the user's value, that needs approval,
 * since it chooses the key or the address that is signed for. */
static int get_approved(const ch_host *host, const char *key, const char **value, ch_error *err)
{
    const git_config *config = &((git_state *)host->state)->config;
    const char *own = git_config_get_trusted(config, key);
    *value = git_config_get(config, key);
    if (ch_equal(own, *value))
        return 0;
    const ch_pin pin = {.size = sizeof pin,
                        .key = host->keep(host, "this repository's %s for git", key),
                        .value = *value,
                        .first = own ? own : "not set"};
    return host->pin(host, &pin, err);
}

/* The address also picks the OpenPGP key, unless user.signingKey does. */
static int approve_address(const ch_host *host, ch_error *err)
{
    const char *value = ch_getenv("GIT_COMMITTER_EMAIL");
    CH_EACH_STRING (key, CH_LIST("committer.email", "user.email"))
        if (!value && get_approved(host, key, &value, err) < 0)
            return -1;
    return 0;
}

/* The program always comes from the user's own settings. */
static int add_program(const ch_host *host, const char *format, ch_strvec *signer, ch_error *err)
{
    const git_config *config = &((git_state *)host->state)->config;
    CH_AUTO char *key = ch_format("gpg.%s.program", format);
    const char *name = git_config_get_trusted(config, key);
    if (!name && ch_equal(format, "openpgp"))
        name = git_config_get_trusted(config, "gpg.program");
    if (!name)
        name = ch_equal(format, "ssh") ? "ssh-keygen" : ch_equal(format, "x509") ? "gpgsm" : "gpg";
    char *path =
        strchr(name, '/') ? ch_path_expand(name, host->paths->home, "/") : ch_find_program(name);
    if (!path)
        return ch_fail(err, "--sign-commits needs %s on the host; install it", name);
    ch_strvec_adopt(signer, path);
    return 0;
}

static const char *literal_ssh_key(const char *key)
{
    return ch_skip_prefix(key, "ssh-") ? key : ch_skip_prefix(key, "key::");
}

static int add_ssh_arguments(const ch_host *host, const char *key, ch_error *err)
{
    git_state *state = host->state;
    if (!key)
        return ch_fail(err, "--sign-commits: git has no SSH key to sign with; run `git config "
                            "--global user.signingKey ~/.ssh/KEY.pub`");
    ch_strvec_push(&state->signer, "-Y", "sign", "-n", "git", "-f");
    state->public_key =
        literal_ssh_key(key) ? host->keep(host, "%s\n", literal_ssh_key(key)) : NULL;
    if (!state->public_key)
        ch_strvec_adopt(&state->signer, ch_path_expand(key, host->paths->home, "/"));
    return 0;
}

/* Fills state->signer with the arguments of git-sign-gate. */
static int choose_signer(const ch_host *host, ch_error *err)
{
    git_state *state = host->state;
    const char *address = inside_address(host);
    const char *format, *key;
    if (!address)
        return ch_fail(err, "--sign-commits: git has no e-mail address; run `git config --global "
                            "user.email ADDRESS`");
    if (approve_address(host, err) < 0 || get_approved(host, "gpg.format", &format, err) < 0 ||
        get_approved(host, "user.signingkey", &key, err) < 0)
        return -1;
    ch_strvec_free(&state->signer);
    ch_strvec_push(&state->signer, address);
    if (add_program(host, format ? format : "openpgp", &state->signer, err) < 0)
        return -1;
    if (ch_equal(format, "ssh"))
        return add_ssh_arguments(host, key, err);
    ch_strvec_push(&state->signer, "--status-fd=2", "-bsau");
    ch_strvec_pushf(&state->signer, key ? "%s" : "<%s>", key ? key : address);
    return 0;
}

int signing_adjust(const ch_host *host, ch_plan *plan, ch_error *err)
{
    const git_state *state = host->state;
    const ch_value *wanted = host->value(host, "git.sign");
    /* A certificate for a push is no git object, so the host would not sign it. */
    if (git_config_on(&state->config, "push.gpgsign") &&
        override_config(host, plan, "'push.gpgSign=false'", err) < 0)
        return -1;
    if (!wanted->number)
        return switch_off(host, plan, err);
    if (choose_signer(host, err) < 0 ||
        CH_ADD(host, plan, err, ch_gate, CH_FROM(wanted), .entry.role = role,
               .use = CH_GATE_SERVICE, .path = socket_path) < 0)
        return -1;
    host->claim(plan, host->find(plan, ch_gate_kind, role));
    /* Git stores whatever its OpenPGP program prints, so this works for SSH signatures too. */
    if (override_config(host, plan,
                        "'gpg.format=openpgp' 'gpg.program=" CH_SANDBOX_SHARE "/git/sign'",
                        err) < 0)
        return -1;
    return CH_ADD(host, plan, err, ch_note,
                  .text = "The sandbox can have commits and tags signed with your key.");
}

int signing_prepare(const ch_host *host, const ch_plan *plan, ch_strbuf *settings, ch_error *err)
{
    const git_state *state = host->state;
    if (!host->find(plan, ch_gate_kind, role))
        return 0;
    git_config_put(settings, "commit.gpgsign", "true");
    CH_EACH_STRING (key, signing_keys + 1)
        if (git_config_on(&state->config, key))
            git_config_put(settings, key, "true");
    return inside_install(host, plan, host->paths->data, "git/sign.sh", "git/sign", err);
}

int signing_attach(const ch_host *host, ch_sandbox *sandbox, ch_error *err)
{
    git_state *state = host->state;
    const ch_plan *plan = host->plan_of(sandbox);
    const ch_gate *gate = (const void *)host->find(plan, ch_gate_kind, role);
    if (!gate)
        return 0;
    if (state->public_key) { /* ssh-keygen then finds the private key in the SSH agent */
        CH_AUTO char *path = ch_path_join(host->place(plan)->folder, "signing-key.pub");
        if (ch_write_file(path, state->public_key, 0600, false, err) < 0)
            return -1;
        ch_strvec_push(&state->signer, path);
    }
    return gate_start(host, sandbox, gate, "git-sign-gate", ch_strvec_list(&state->signer),
                      &state->sign_gate, err);
}
