/* Reads the variants from INI files, and turns a variant's name or a tag into an image
 * reference. */
#include "catalogue.h"

#include "common/image/default.h"
#include "util/entries.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <ctype.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"

enum {
    TAG_LIMIT = 100,
    REFERENCE_LIMIT = 512
};

static bool is_made_of(const char *text, const char *characters, size_t limit)
{
    size_t length = strspn(text, characters);
    return !text[length] && length <= limit && isalnum((unsigned char)*text);
}

bool is_reference(const char *name)
{
    return strpbrk(name, "/:@") != NULL;
}

int check_image_name(CH_UNUSED const ch_host *host, const char *name, ch_error *err)
{
    if (is_made_of(name, WORD_CHARACTERS "/:@", is_reference(name) ? REFERENCE_LIMIT : TAG_LIMIT))
        return 0;
    return ch_fail(err,
                   "\"%.200s\" is not the name of an image; give a variant from --list-images, or "
                   "a reference such as debian:13",
                   name);
}

const char *tag_of(const ch_host *host, const char *name)
{
    if (!is_reference(name)) {
        const variant *known = catalogue_find(host, name);
        return known ? known->name : name;
    }
    const char *last = ch_path_name(name);
    const char *end = last + strcspn(last, ":@");
    if (*end == ':')
        return host->keep(host, "%.*s", (int)strcspn(end + 1, "@"), end + 1);
    return *end ? end + 1 : "latest";
}

const char *reference_of(const ch_host *host, const char *name)
{
    if (is_reference(name))
        return name;
    const variant *known = catalogue_find(host, name);
    if (known && known->image)
        return known->image;
    return host->keep(host, "%s:" CH_IMAGE_TAG_PREFIX "%s",
                      ch_setting_text(host, "image.repository"), tag_of(host, name));
}

/* Returns the list pointer that points to the named variant, or else the list's final NULL one. */
static variant **find_slot(const ch_host *host, const char *name)
{
    variant **slot = &((catalogue *)host->state)->first;
    while (*slot && !ch_equal_any_case((*slot)->name, name))
        slot = &(*slot)->next;
    return slot;
}

const variant *catalogue_first(const ch_host *host)
{
    return ((const catalogue *)host->state)->first;
}

const variant *catalogue_find(const ch_host *host, const char *name)
{
    return *find_slot(host, name);
}

const variant *catalogue_need(const ch_host *host, const char *name, ch_error *err)
{
    const variant *found = catalogue_find(host, name);
    if (found)
        return found;
    CH_AUTO_STRVEC ch_strvec names = {0};
    for (const variant *item = catalogue_first(host); item; item = item->next)
        ch_strvec_push(&names, item->name);
    CH_AUTO char *known = ch_list_join(ch_strvec_list(&names), ", ");
    (void)ch_fail(err, "there is no variant \"%.200s\"; choose one of %s", name, known);
    return NULL;
}

/* ---- Reading --------------------------------------------------------------------------------- */

typedef struct reader {
    const ch_host *host;
    const char *folder;
    ch_layer layer;
} reader;

/* A later file changes the keys that it names in a variant that is already there. */
static variant *variant_of_section(const reader *from, const char *section, ch_error *err)
{
    const ch_host *host = from->host;
    CH_AUTO_STRVEC ch_strvec words = {0};
    ch_strvec_split(&words, section, " \t");
    if (words.count != 2 || !ch_equal_any_case(words.items[0], "variant") ||
        !is_made_of(words.items[1], WORD_CHARACTERS, TAG_LIMIT)) {
        (void)ch_fail(err, "a key belongs under [variant NAME], where NAME is made of letters, "
                           "digits, '.', '_' and '-'");
        return NULL;
    }
    variant **slot = find_slot(host, words.items[1]);
    if (!*slot) {
        const char *name = host->keep(host, "%s", ch_lower(words.items[1]));
        *slot = ch_alloc(sizeof **slot);
        **slot = (variant){.name = name,
                           .flag = host->keep(host, "--%s", name),
                           .help = name,
                           .folder = from->folder,
                           .layer = from->layer};
    }
    return *slot;
}

static int check_flag(const char *flag, const char *dashes, ch_error *err)
{
    if (ch_skip_prefix(flag, dashes) &&
        is_made_of(flag + strspn(flag, "-"), WORD_CHARACTERS, TAG_LIMIT))
        return 0;
    return ch_fail(err, "\"%s\" is not a flag; write it like %sour-stack", flag, dashes);
}

static int set_flag(const reader *from, variant *item, const char *value, ch_error *err)
{
    item->flag =
        ch_equal_any_case(value, "none") ? NULL : from->host->keep(from->host, "%s", value);
    return item->flag ? check_flag(item->flag, "--", err) : 0;
}

static int set_aliases(CH_UNUSED const reader *from, variant *item, const char *value,
                       ch_error *err)
{
    ch_strvec_free(&item->aliases);
    ch_strvec_split(&item->aliases, value, " \t,");
    CH_EACH_STRING (alias, ch_strvec_list(&item->aliases))
        if (check_flag(alias, "-", err) < 0)
            return -1;
    return 0;
}

static int set_image(const reader *from, variant *item, const char *value, ch_error *err)
{
    if (!is_reference(value))
        return ch_fail(err, "\"%s\" is not a whole reference; write it like debian:13", value);
    item->image = from->host->keep(from->host, "%s", value);
    return check_image_name(from->host, value, err);
}

static int set_help(const reader *from, variant *item, const char *value, CH_UNUSED ch_error *err)
{
    item->help = from->host->keep(from->host, "%s", value);
    return 0;
}

static int set_recipes(const reader *from, variant *item, const char *value, ch_error *err)
{
    item->folder = from->folder;
    ch_strvec_free(&item->recipes);
    ch_strvec_split(&item->recipes, value, " \t,");
    CH_EACH_STRING (recipe, ch_strvec_list(&item->recipes))
        if (!is_made_of(recipe, WORD_CHARACTERS, TAG_LIMIT))
            return ch_fail(err, "\"%s\" is not a recipe; give the name of its folder", recipe);
    return 0;
}

static int add_build_argument(CH_UNUSED const reader *from, variant *item, const char *value,
                              ch_error *err)
{
    size_t name_length = strspn(value, WORD_CHARACTERS);
    if (!name_length || value[name_length] != '=')
        return ch_fail(err, "\"%s\" is not a build argument; write it as NAME=VALUE", value);
    ch_strvec_push(&item->build_arguments, value);
    return 0;
}

static const struct {
    const char *name;
    int (*set)(const reader *from, variant *item, const char *value, ch_error *err);
} keys[] = {
    {"image", set_image}, {"flag", set_flag},       {"aliases", set_aliases},
    {"help", set_help},   {"recipes", set_recipes}, {"build_argument", add_build_argument},
};

static int read_key(void *data, const char *section, const char *key, const char *value,
                    CH_UNUSED int line, ch_error *err)
{
    variant *item = variant_of_section(data, section, err);
    if (!item)
        return -1;
    const char *names[CH_COUNT(keys) + 1] = {0};
    for (size_t i = 0; i < CH_COUNT(keys); i++) {
        if (ch_equal(key, keys[i].name))
            return keys[i].set(data, item, value, err);
        names[i] = keys[i].name;
    }
    CH_AUTO char *known = ch_list_join(names, ", ");
    return ch_fail(err, "unknown key \"%s\"; a variant has %s", key, known);
}

static int read_folder(const ch_host *host, const char *parent, ch_layer layer, ch_error *err)
{
    reader from = {host, host->keep(host, "%s/variants", parent), layer};
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (ch_list_folder(from.folder, &names, err) < 0)
        return -1;
    CH_EACH_STRING (name, ch_strvec_list(&names)) {
        CH_AUTO char *path = ch_path_join(from.folder, name);
        if (*name != '.' && ch_equal_any_case(strrchr(name, '.'), ".ini") &&
            host->read_ini(host, path, read_key, &from, err) < 0)
            return -1;
    }
    return 0;
}

static int declare_flag(const ch_host *host, const variant *item, ch_error *err)
{
    const ch_option option =
        CH_OPTION(.name = item->flag, .aliases = ch_strvec_list(&item->aliases),
                  .group = "Variants", .prominence = CH_HELP_NAMED,
                  .help = host->keep(host, "use the image with %s", item->help),
                  .setting = "image.name", .value = item->name);
    if (host->declare_option(host, &option, err) < 0)
        return ch_fail_within(err, "the variant %s in %s", item->name, item->folder);
    return 0;
}

int catalogue_load(const ch_host *host, ch_error *err)
{
    if (read_folder(host, host->paths->data, CH_LAYER_DEFAULT, err) < 0 ||
        read_folder(host, host->paths->system, CH_LAYER_SYSTEM, err) < 0 ||
        read_folder(host, host->paths->global, CH_LAYER_GLOBAL, err) < 0)
        return -1;
    for (const variant *item = catalogue_first(host); item; item = item->next)
        if (item->flag && declare_flag(host, item, err) < 0)
            return -1;
    return 0;
}

void catalogue_free(const ch_host *host)
{
    catalogue *all = host->state;
    while (all->first) {
        variant *item = all->first;
        all->first = item->next;
        ch_strvec_free(&item->aliases);
        ch_strvec_free(&item->recipes);
        ch_strvec_free(&item->build_arguments);
        free(item);
    }
}
