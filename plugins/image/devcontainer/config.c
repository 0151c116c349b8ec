/* Finds, reads and checks devcontainer.json and its Dockerfile. */
#include "config.h"

#include "common/image/build.h"
#include "dockerfile.h"
#include "util/digest.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#define FILE_NAME "devcontainer.json"

enum {
    BYTE_LIMIT = 32 << 20, /* for all the files in config->files together */
    FILE_LIMIT = 2000
};

/* ---- Finding the file ------------------------------------------------------------------------ */

static void add_if_present(ch_strvec *paths, const char *folder, const char *name)
{
    CH_AUTO char *path = ch_path_join(folder, name);
    if (ch_exists(path))
        ch_strvec_push(paths, path);
}

void config_list(const ch_host *host, ch_strvec *paths)
{
    CH_AUTO char *folder = ch_path_join(host->paths->current, ".devcontainer");
    CH_AUTO_STRVEC ch_strvec below = {0};
    add_if_present(paths, folder, FILE_NAME);
    add_if_present(paths, host->paths->current, "." FILE_NAME);
    (void)ch_list_real_folders(folder, &below);
    CH_EACH_STRING (subfolder, ch_strvec_list(&below))
        add_if_present(paths, subfolder, FILE_NAME);
}

static bool is_default_path(const ch_host *host, const char *path)
{
    const char *relative = ch_path_below(path, host->paths->current);
    return ch_equal(relative, ".devcontainer/" FILE_NAME) || ch_equal(relative, "." FILE_NAME);
}

static const char *choose_file(const ch_host *host, const char *choice, ch_error *err)
{
    const char *current = host->paths->current;
    CH_AUTO_STRVEC ch_strvec present = {0}, chosen = {0};
    config_list(host, &present);
    if (!choice &&
        (present.count == 1 || (present.count && is_default_path(host, present.items[0]))))
        return host->keep(host, "%s", present.items[0]);
    if (choice) {
        CH_AUTO char *path = ch_path_expand(choice, host->paths->home, current);
        CH_AUTO char *named = ch_format("%s/.devcontainer/%s", current, choice);
        add_if_present(&chosen, named, FILE_NAME);
        add_if_present(&chosen, path, ch_is_folder(path) ? FILE_NAME : "");
    }
    CH_AUTO char *first = chosen.count ? ch_path_normalise(chosen.items[0]) : NULL;
    if (first)
        return host->keep(host, "%s", first);
    if (choice || !present.count)
        (void)ch_fail(err, "there is no dev container %s in %s", choice ? choice : "file", current);
    else
        (void)ch_fail(err, "this project has several dev containers");
    ch_error_suffix(err, present.count ? "; choose one:" : "; add .devcontainer/" FILE_NAME);
    CH_EACH_STRING (path, ch_strvec_list(&present))
        ch_error_suffix(err, "\n--devcontainer=%s", ch_path_below(path, current));
    return NULL;
}

/* ---- Reading files --------------------------------------------------------------------------- */

const char *config_path(const ch_host *host, const struct config *config, const char *path,
                        ch_error *err)
{
    CH_AUTO char *joined = *path == '/' ? ch_copy(path) : ch_path_join(config->folder, path);
    CH_AUTO char *whole = ch_path_normalise(joined);
    if (ch_path_below(whole, config->project))
        return host->keep(host, "%s", whole);
    (void)ch_fail(err, "\"%s\" is outside the project; move it inside", path);
    return NULL;
}

const struct project_file *config_keep_file(struct config *config, const char *path, ch_error *err)
{
    struct project_file **link = &config->files;
    for (; *link; link = &(*link)->next)
        if (ch_equal((*link)->path, path))
            return *link;
    if (++config->file_count > FILE_LIMIT) {
        (void)ch_fail(err, "its local features have more than %d files", FILE_LIMIT);
        return NULL;
    }
    struct project_file *file = *link = ch_alloc(sizeof *file);
    file->path = ch_copy(path);
    int found = ch_read_below(config->project, ch_path_below(path, config->project),
                              BYTE_LIMIT - config->file_bytes, &file->content, err);
    if (found == 0)
        (void)ch_fail(err, "%s does not exist", path);
    struct stat status;
    file->mode = lstat(path, &status) == 0 && (status.st_mode & S_IXUSR) ? 0755 : 0644;
    config->file_bytes += file->content.length;
    return found > 0 ? file : NULL;
}

char *config_digest(const struct config *config)
{
    CH_AUTO_STRBUF ch_strbuf all = {0};
    for (const struct project_file *file = config->files; file; file = file->next) {
        CH_AUTO char *digest = ch_digest(ch_strbuf_text(&file->content), file->content.length);
        const char *name = ch_path_below(file->path, config->project);
        ch_strbuf_printf(&all, "%s %o %zu %s\n", digest, (unsigned)file->mode, strlen(name), name);
    }
    return ch_digest(ch_strbuf_text(&all), all.length);
}

/* The length of the comment that starts here, or 0. */
static size_t comment_length(const char *at)
{
    if (ch_skip_prefix(at, "//"))
        return strcspn(at, "\n");
    const char *end = ch_skip_prefix(at, "/*") ? strstr(at + 2, "*/") : NULL;
    return end ? (size_t)(end - at) + 2 : 0;
}

/* Returns the offset of the closing quote of the string that starts here. If the quote is missing,
 * returns the offset of the last character. */
static size_t string_end_offset(const char *at)
{
    size_t length = 1;
    while (at[length] && at[length] != '"')
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return at[length] ? length : length - 1;
}

/* Replaces them with spaces and keeps newlines, so a parse error still names the right line. */
static void blank_comments_and_trailing_commas(char *text)
{
    char *comma = NULL;
    for (char *at = text; *at; at++) {
        for (size_t i = comment_length(at); i > 0; i--)
            at[i - 1] = at[i - 1] == '\n' ? '\n' : ' ';
        if (strchr(" \t\r\n", *at))
            continue;
        if (comma && (*at == '}' || *at == ']'))
            *comma = ' ';
        comma = *at == ',' ? at : NULL;
        if (*at == '"')
            at += string_end_offset(at);
    }
}

static int clean_copy(const ch_strbuf *text, ch_strbuf *copy, ch_error *err)
{
    ch_strbuf_add(copy, ch_strbuf_text(text), text->length);
    ch_strbuf_puts(copy, "\n");
    return ch_clean_text(copy, err);
}

cJSON *config_parse(const ch_strbuf *text, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf plain = {0};
    CH_AUTO_DOCUMENT json_document document = {0};
    if (clean_copy(text, &plain, err) < 0)
        return NULL;
    blank_comments_and_trailing_commas(plain.data);
    if (json_parse(plain.data, plain.length, &document, err) < 0)
        return NULL;
    if (cJSON_IsObject(document.root))
        return cJSON_Duplicate(document.root, true);
    (void)ch_fail(err, "it must hold one JSON object");
    return NULL;
}

/* ---- The Dockerfile -------------------------------------------------------------------------- */

const cJSON *config_build_member(const struct config *config, const char *key)
{
    return cJSON_GetObjectItem(cJSON_GetObjectItem(config->json, "build"), key);
}

/* Older files have "dockerFile" and "context" at the top. */
static const char *build_text(const struct config *config, const char *key)
{
    const char *text = cJSON_GetStringValue(config_build_member(config, key));
    return text ? text : json_string(config->json, key);
}

static int load_dockerfile(const ch_host *host, struct config *config, ch_error *err)
{
    const char *context = build_text(config, "context");
    const struct project_file *file = NULL;
    CH_AUTO_STRBUF ch_strbuf text = {0};
    if (!(config->context = config_path(host, config, context ? context : ".", err)) ||
        !(config->dockerfile = config_path(host, config, build_text(config, "dockerfile"), err)) ||
        !(file = config_keep_file(config, config->dockerfile, err)) ||
        clean_copy(&file->content, &text, err) < 0)
        return -1;
    build_split_instructions(text.data, &config->instructions);
    CH_EACH_STRING (instruction, ch_strvec_list(&config->instructions))
        if (dockerfile_objection_to(instruction))
            return ch_fail(err, "in %s, \"%.200s\" %s", ch_path_name(config->dockerfile),
                           instruction, dockerfile_objection_to(instruction));
    return 0;
}

/* ---- Loading --------------------------------------------------------------------------------- */

static int check_types(const cJSON *json, ch_error *err)
{
    static const struct {
        const char *key;
        int type;
        const char *what;
    } members[] = {
        {"image", cJSON_String, "a string"},      {"build", cJSON_Object, "an object"},
        {"features", cJSON_Object, "an object"},  {"containerEnv", cJSON_Object, "an object"},
        {"remoteEnv", cJSON_Object, "an object"}, {"mounts", cJSON_Array, "a list"},
        {"forwardPorts", cJSON_Array, "a list"},
    };
    for (size_t i = 0; i < CH_COUNT(members); i++) {
        const cJSON *member = cJSON_GetObjectItem(json, members[i].key);
        if (member && !(member->type & (members[i].type | cJSON_NULL)))
            return ch_fail(err, "\"%s\" must be %s", members[i].key, members[i].what);
    }
    return 0;
}

static int read_config(const ch_host *host, struct config *config, ch_error *err)
{
    const struct project_file *file = NULL;
    if (!config_path(host, config, config->path, err) ||
        !(file = config_keep_file(config, config->path, err)) ||
        !(config->json = config_parse(&file->content, err)) || check_types(config->json, err) < 0)
        return -1;
    if (cJSON_GetObjectItem(config->json, "dockerComposeFile"))
        return ch_fail(err, "Docker Compose is not supported; give it \"image\" or \"build\", and "
                            "start the other services from inside, with --dind");
    if (build_text(config, "dockerfile"))
        return load_dockerfile(host, config, err);
    if (!json_string(config->json, "image"))
        return ch_fail(err, "it needs \"image\", or \"build\" with a \"dockerfile\"");
    return 0;
}

int config_load(const ch_host *host, const char *choice, struct config *config, ch_error *err)
{
    if (!(config->path = choose_file(host, choice, err)))
        return -1;
    CH_AUTO char *folder = ch_path_parent(config->path);
    config->folder = host->keep(host, "%s", folder);
    const ch_paths *paths = host->paths;
    /* A repository that contains the home folder would let the file refer to all of it. */
    config->project = ch_path_below(paths->home, paths->project) ? paths->current : paths->project;
    return read_config(host, config, err) < 0 ? ch_fail_within(err, "%s", config->path) : 0;
}

void config_free(struct config *config)
{
    while (config->files) {
        CH_AUTO struct project_file *file = config->files;
        config->files = file->next;
        free(file->path);
        ch_strbuf_free(&file->content);
    }
    while (config->features) {
        CH_AUTO struct feature *feature = config->features;
        config->features = feature->next;
        json_delete(&feature->metadata);
    }
    json_delete(&config->json);
    json_delete(&config->image_environment);
    ch_strvec_free(&config->instructions);
    *config = (struct config){0};
}
