#include "mount/undo/fields.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    FILE_LIMIT = 64 << 20
};

static const char *value_for(const char *field, const char *key)
{
    const char *rest = ch_skip_prefix(field, key);
    return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *field_text(const ch_strvec *fields, const char *key)
{
    for (size_t i = fields->count; i-- > 0;)
        if (value_for(fields->items[i], key))
            return value_for(fields->items[i], key);
    return NULL;
}

uint64_t field_number(const ch_strvec *fields, const char *key)
{
    const char *text = field_text(fields, key);
    uint64_t number;
    return text && ch_parse_number(text, UINT64_MAX, &number) ? number : 0;
}

void field_values(const ch_strvec *fields, const char *key, ch_strvec *values)
{
    CH_EACH_STRING (field, ch_strvec_list(fields))
        ch_strvec_push(values, value_for(field, key));
}

void fields_add(ch_strvec *fields, const char *key, const char *const *values)
{
    CH_EACH_STRING (value, values)
        ch_strvec_pushf(fields, "%s=%s", key, value);
}

static bool has_any_key(const char *field, const char *const *keys)
{
    CH_EACH_STRING (key, keys)
        if (value_for(field, key))
            return true;
    return false;
}

void fields_replace(ch_strvec *fields, const ch_strvec *source, const char *const *keys)
{
    ch_strvec result = {0};
    CH_EACH_STRING (field, ch_strvec_list(fields))
        if (!has_any_key(field, keys))
            ch_strvec_push(&result, field);
    CH_EACH_STRING (field, ch_strvec_list(source))
        if (has_any_key(field, keys))
            ch_strvec_push(&result, field);
    ch_strvec_free(fields);
    *fields = result;
}

int fields_read(const char *folder, const char *name, ch_strvec *fields, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    CH_AUTO char *path = ch_path_join(folder, name);
    int found = ch_read_file(path, FILE_LIMIT, &bytes, err);
    for (size_t at = 0; found > 0 && at < bytes.length; at += strlen(bytes.data + at) + 1)
        ch_strvec_push(fields, bytes.data + at);
    return found;
}

int fields_write(const char *folder, const char *name, const ch_strvec *fields, ch_error *err)
{
    CH_AUTO_STRBUF ch_strbuf bytes = {0};
    CH_EACH_STRING (field, ch_strvec_list(fields))
        ch_strbuf_add(&bytes, field, strlen(field) + 1);
    return ch_write_below(folder, name, ch_strbuf_text(&bytes), bytes.length, 0600, false, err);
}
