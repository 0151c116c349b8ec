#include "common/agent/profile.h"

#include "util/text.h"

#include <ctype.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define CAPITALS "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

typedef int checker(const char *text, ch_error *err);

enum shape {
    ONE,   /* a string, given once */
    WORDS, /* a list, to which each line adds its words */
    LINES, /* a list, to which each line adds its whole value as one item */
};

struct key {
    const char *section, *name;
    enum shape shape;
    size_t offset;  /* of the field that receives the value */
    checker *check; /* validates each item, or is NULL */
};

static bool is_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static int check_name(const char *text, ch_error *err)
{
    if (isalnum((unsigned char)text[0]) && is_made_of(text, LETTERS CAPITALS DIGITS "._-"))
        return 0;
    return ch_fail(err, "\"%s\" is not a plain name; use letters, digits, '.', '_' and '-'", text);
}

static int check_variable(const char *text, ch_error *err)
{
    if (!isdigit((unsigned char)text[0]) && is_made_of(text, LETTERS CAPITALS DIGITS "_"))
        return 0;
    return ch_fail(err, "\"%s\" is not the name of a variable", text);
}

static int check_assignment(const char *text, ch_error *err)
{
    CH_AUTO char *name = ch_copy_n(text, strcspn(text, "="));
    return strchr(text, '=') ? check_variable(name, err)
                             : ch_fail(err, "\"%s\" has no value; write NAME=VALUE", text);
}

static int check_path(const char *text, ch_error *err)
{
    CH_AUTO char *framed = ch_format("/%s/", text);
    if (text[0] == '~' || strstr(framed, "//") || strstr(framed, "/./") || strstr(framed, "/../"))
        return ch_fail(err, "\"%s\" is not a plain relative path; write one such as .config/tool",
                       text);
    return 0;
}

static int check_package(const char *text, ch_error *err)
{
    const char *slash = strchr(text, '/');
    bool scoped = text[0] == '@';
    if (isalnum((unsigned char)text[scoped]) && scoped == (slash != NULL) &&
        slash == strrchr(text, '/') && is_made_of(text + scoped, LETTERS CAPITALS DIGITS "._-/"))
        return 0;
    return ch_fail(err, "\"%s\" is not the name of an npm package; give it with no version", text);
}

static int check_rule(const char *text, ch_error *err)
{
    agent_rule rule = {0};
    int result = agent_rule_parse(text, &rule, err);
    ch_strvec_free(&rule.words);
    return result;
}

static int check_file_path(const char *text, ch_error *err)
{
    const char *rest = text[0] == '/' ? text + 1 : ch_skip_prefix(text, "~/");
    return rest ? check_path(rest, err) : ch_fail(err, "\"%s\" must start with / or ~/", text);
}

#define AT(field) offsetof(agent_profile, field)

static const struct key profile_keys[] = {
    {"agent", "help", ONE, AT(help)},
    {"agent", "note", ONE, AT(note)},
    {"agent", "aliases", WORDS, AT(aliases), check_name},
    {"agent", "package", ONE, AT(package.name), check_package},
    {"agent", "command", ONE, AT(package.command), check_name},
    {"agent", "needs", WORDS, AT(needs), check_name},
    {"agent", "downloads", WORDS, AT(downloads), check_name},
    {"agent", "invocations", WORDS, AT(invocations)},
    {"agent", "unpack_variable", ONE, AT(package.unpack_variable), check_variable},
    {"agent", "unpack_argument", ONE, AT(package.unpack_argument)},
    {"builds", "amd64-glibc", ONE, AT(package.builds[PLATFORM_AMD64_GLIBC]), check_path},
    {"builds", "amd64-musl", ONE, AT(package.builds[PLATFORM_AMD64_MUSL]), check_path},
    {"builds", "arm64-glibc", ONE, AT(package.builds[PLATFORM_ARM64_GLIBC]), check_path},
    {"builds", "arm64-musl", ONE, AT(package.builds[PLATFORM_ARM64_MUSL]), check_path},
    {"forms", "one_shot", WORDS, AT(forms.one_shot)},
    {"forms", "continue", WORDS, AT(forms.resume_last)},
    {"forms", "resume", WORDS, AT(forms.resume)},
    {"forms", "interactive", WORDS, AT(forms.interactive)},
    {"forms", "model", WORDS, AT(forms.model)},
    {"forms", "ask", WORDS, AT(forms.ask)},
    {"forms", "refuse", WORDS, AT(forms.refuse)},
    {"forms", "key", WORDS, AT(forms.key)},
    {"forms", "login", WORDS, AT(forms.login)},
    {"forms", "yolo", WORDS, AT(forms.yolo)},
    {"forms", "add_dir", WORDS, AT(forms.add_dir)},
    {"forms", "help", WORDS, AT(forms.help)},
    {"forms", "prompt", WORDS, AT(forms.prompt)},
    {"arguments", "subcommands", WORDS, AT(subcommands)},
    {"arguments", "login", WORDS, AT(forms.login_choices)},
    {"arguments", "ask", WORDS, AT(forms.ask_choices)},
    {"arguments", "interactive", WORDS, AT(forms.interactive_subcommands)},
    {"arguments", "plain", WORDS, AT(plain_flags)},
    {"arguments", "value", WORDS, AT(value_flags)},
    {"arguments", "optional", WORDS, AT(optional_flags)},
    {"arguments", "variadic", WORDS, AT(variadic_flags)},
    {"arguments", "yolo", WORDS, AT(yolo_flags)},
    {"environment", "yolo", WORDS, AT(yolo_variables), check_variable},
    {"state", "folders", WORDS, AT(state), check_path},
    {"state", "shared_at", ONE, AT(shared_state), check_path},
    {"state", "sign_in", WORDS, AT(sign_in), check_path},
    {"state", "other_sign_in", WORDS, AT(other_sign_in), check_path},
    {"environment", "set", LINES, AT(set), check_assignment},
    {"environment", "pass", WORDS, AT(pass), check_variable},
    {"environment", "endpoint", ONE, AT(endpoint), check_variable},
    {"airlock", "allow", LINES, AT(allow), check_rule},
    {"airlock", "require", LINES, AT(require), check_rule},
    {"airlock", "sign_in", LINES, AT(allow_sign_in), check_rule},
    {"airlock", "deny", LINES, AT(deny), check_rule},
    {"airlock", "expected", LINES, AT(expected), check_rule},
    {"import", "copy", WORDS, AT(import), check_path},
    {"import", "settings_file", ONE, AT(settings_file), check_path},
    {"import", "settings", WORDS, AT(kept_settings), check_name},
    {"import", "mcp_file", ONE, AT(mcp_file), check_path},
    {"import", "mcp_host_file", ONE, AT(mcp_host_file), check_path},
    {"import", "mcp_member", ONE, AT(mcp_member), check_name},
    {"import", "mcp_reference", ONE, AT(mcp_reference)},
    {0},
};

static const struct key secret_keys[] = {
    {"secret", "header", ONE, offsetof(agent_secret, header), check_name},
    {"secret", "hosts", WORDS, offsetof(agent_secret, hosts)},
    {"secret", "from", WORDS, offsetof(agent_secret, from), check_variable},
    {0},
};

static const struct key provider_keys[] = {
    {"provider", "pass", WORDS, offsetof(agent_provider, pass), check_variable},
    {"provider", "allow", LINES, offsetof(agent_provider, allow)},
    {"provider", "secret", ONE, offsetof(agent_provider, secret), check_variable},
    {"provider", "header", ONE, offsetof(agent_provider, header), check_name},
    {"provider", "hosts", WORDS, offsetof(agent_provider, hosts)},
    {"provider", "own", WORDS, offsetof(agent_provider, own), check_variable},
    {"provider", "otherwise", ONE, offsetof(agent_provider, otherwise)},
    {0},
};

static const struct key file_keys[] = {
    {"file", "path", ONE, offsetof(agent_file, path), check_file_path},
    {"file", "text", LINES, offsetof(agent_file, text)},
    {0},
};

/* The members that agent_secret, agent_provider and agent_file all start with. */
struct __attribute__((may_alias)) named {
    struct named *next;
    const char *name;
};

static const struct section_kind {
    const struct key *keys;
    size_t list; /* the offset in agent_profile of the head of the linked list */
    size_t size;
    checker *check_name;
} section_kinds[] = {
    {secret_keys, AT(secrets), sizeof(agent_secret), check_variable},
    {provider_keys, AT(providers), sizeof(agent_provider), check_variable},
    {file_keys, AT(files), sizeof(agent_file), check_name},
    {0},
};

static struct named *first_section(const agent_profile *profile, const struct section_kind *kind)
{
    struct named *first;
    memcpy(&first, (const char *)profile + kind->list, sizeof(void *));
    return first;
}

struct reader {
    const ch_host *host;
    agent_profile *profile;
};

static int refuse_key(const struct key *keys, const char *section, const char *name, ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec known = {0};
    for (; keys->name; keys++)
        if (ch_equal(keys->section, section))
            ch_strvec_push(&known, keys->name);
    if (!known.count)
        return ch_fail(err,
                       "unknown section [%s]; a profile has agent, builds, forms, arguments, "
                       "state, environment, secret NAME, provider NAME, file NAME, airlock and "
                       "import",
                       section);
    CH_AUTO char *all = ch_list_join(ch_strvec_list(&known), ", ");
    return ch_fail(err, "unknown key \"%s\" in [%s], which has %s", name, section, all);
}

static int store_value(const ch_host *host, const struct key *key, void *field, const char *value,
                       ch_error *err)
{
    CH_AUTO_STRVEC ch_strvec items = {0};
    if (key->shape == WORDS && ch_strvec_split_quoted(&items, value, err) < 0)
        return -1;
    if (key->shape != WORDS && *value)
        ch_strvec_push(&items, value);
    CH_EACH_STRING (item, ch_strvec_list(&items))
        if (key->check && key->check(item, err) < 0)
            return -1;
    if (key->shape != ONE)
        ch_strvec_extend(field, ch_strvec_list(&items));
    else if (*(const char **)field)
        return ch_fail(err, "\"%s\" is given twice; keep one", key->name);
    else if (*value)
        *(const char **)field = host->keep(host, "%s", value);
    return 0;
}

static int set_key(const ch_host *host, const struct key *keys, void *object, const char *section,
                   const char *name, const char *value, ch_error *err)
{
    for (const struct key *key = keys; key->name; key++)
        if (ch_equal(key->section, section) && ch_equal(key->name, name))
            return store_value(host, key, (char *)object + key->offset, value, err);
    return refuse_key(keys, section, name, err);
}

/* Finds the section of that name in a profile's list, or adds it at the end. */
static struct named *find_section(const struct reader *reader, const struct section_kind *kind,
                                  const char *name)
{
    struct named *last = NULL;
    for (struct named *each = first_section(reader->profile, kind); each; each = each->next) {
        if (ch_equal(each->name, name))
            return each;
        last = each;
    }
    struct named *added = ch_alloc(kind->size);
    added->name = reader->host->keep(reader->host, "%s", name);
    memcpy(last ? (char *)&last->next : (char *)reader->profile + kind->list, &added,
           sizeof(void *));
    return added;
}

static int read_line(void *data, const char *section, const char *key, const char *value,
                     CH_UNUSED int line, ch_error *err)
{
    const struct reader *reader = data;
    CH_AUTO_STRVEC ch_strvec heading = {0};
    ch_strvec_split(&heading, section, " \t");
    for (const struct section_kind *kind = section_kinds; heading.count == 2 && kind->keys;
         kind++) {
        if (!ch_equal_any_case(heading.items[0], kind->keys->section))
            continue;
        if (kind->check_name(heading.items[1], err) < 0)
            return -1;
        return set_key(reader->host, kind->keys, find_section(reader, kind, heading.items[1]),
                       kind->keys->section, key, value, err);
    }
    CH_AUTO char *plain = ch_lower(ch_list_join(ch_strvec_list(&heading), " "));
    return set_key(reader->host, profile_keys, reader->profile, plain, key, value, err);
}

static int check_whole(const agent_profile *profile, ch_error *err)
{
    if (check_name(profile->name, err) < 0)
        return -1;
    if (!profile->package.command)
        return ch_fail(err, "[agent] has no \"command\"; add the name of the agent's program");
    if (profile->mcp_file && !profile->mcp_member)
        return ch_fail(err, "[import] has \"mcp_file\" and no \"mcp_member\"; add it");
    if (profile->downloads.count % 2)
        return ch_fail(err, "\"downloads\" needs a package's name after each program's");
    for (const agent_secret *secret = profile->secrets; secret; secret = secret->next)
        if (!secret->header || !secret->hosts.count)
            return ch_fail(err, "[secret %s] needs both \"hosts\" and \"header\"", secret->name);
    for (const agent_file *file = profile->files; file; file = file->next)
        if (!file->path)
            return ch_fail(err, "[file %s] has no \"path\"; add it", file->name);
    return 0;
}

int agent_profile_read(const ch_host *host, const char *name, const char *path,
                       agent_profile *profile, ch_error *err)
{
    *profile = (agent_profile){.name = host->keep(host, "%s", name)};
    profile->package.agent = profile->name;
    struct reader reader = {host, profile};
    if (host->read_ini(host, path, read_line, &reader, err) < 0)
        return -1;
    if (check_whole(profile, err) < 0)
        return ch_fail_within(err, "%s", path);
    if (!profile->invocations.count)
        ch_strvec_push(&profile->invocations, profile->package.command);
    if (!profile->yolo_flags.count)
        ch_strvec_push(&profile->yolo_flags, ch_strvec_list(&profile->forms.yolo)[0]);
    if (!profile->forms.help.count)
        ch_strvec_push(&profile->forms.help, "--help");
    return 0;
}

static void free_lists(const struct key *keys, void *object)
{
    for (; keys->name; keys++)
        if (keys->shape != ONE)
            ch_strvec_free((ch_strvec *)((char *)object + keys->offset));
}

void agent_profile_free(agent_profile *profile)
{
    for (const struct section_kind *kind = section_kinds; kind->keys; kind++) {
        for (struct named *each = first_section(profile, kind), *next; each; each = next) {
            next = each->next;
            free_lists(kind->keys, each);
            free(each);
        }
    }
    free_lists(profile_keys, profile);
}

int agent_rule_parse(const char *line, agent_rule *rule, ch_error *err)
{
    ch_strvec_split(&rule->words, line, " \t");
    const char *const *words = ch_strvec_list(&rule->words);
    while (words[rule->host] && is_made_of(words[rule->host], CAPITALS))
        rule->host++;
    bool good = rule->host + 1 < rule->words.count &&
                is_made_of(words[rule->host], LETTERS CAPITALS DIGITS ".-*");
    for (size_t i = rule->host + 1; i < rule->words.count; i++)
        good = good && words[i][0] == '/';
    return good ? 0 : ch_fail(err, "\"%s\" is not a rule; write [METHOD...] HOST /PATH...", line);
}
