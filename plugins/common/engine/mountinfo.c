/* Parses /proc/PID/mountinfo, the kernel's table of a process's mounts. */
#include "parts.h"

#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

enum {
    TABLE_LIMIT = 64 << 20
};

enum field {
    FIELD_DEVICE = 2,
    FIELD_ROOT,
    FIELD_POINT,
    FIELD_COUNT
};

/* Spaces, tabs, newlines and backslashes are written as \ooo. */
static void unescape(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++) {
        if (in[0] == '\\' && strspn(in + 1, "01234567") >= 3) {
            *out++ = (char)((in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0'));
            in += 3;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
}

/* Adds FIELD_COUNT strings for each mount, oldest first. */
static void read_table(const char *path, ch_strvec *fields)
{
    ch_error ignored;
    CH_AUTO_STRBUF ch_strbuf table = {0};
    if (ch_read_file(path, TABLE_LIMIT, &table, &ignored) <= 0)
        return;
    for (char *rest = table.data, *line; (line = strsep(&rest, "\n")) && *line;) {
        for (int i = 0; i < FIELD_COUNT; i++) {
            const char *field = strsep(&line, " ");
            ch_strvec_push(fields, field ? field : "");
            unescape(fields->items[fields->count - 1]);
        }
    }
}

void engine_list_mounts(ch_strvec *points)
{
    CH_AUTO_STRVEC ch_strvec fields = {0};
    read_table("/proc/self/mountinfo", &fields);
    for (size_t i = 0; i < fields.count; i += FIELD_COUNT)
        ch_strvec_push(points, fields.items[i + FIELD_POINT]);
}

/* The device that holds the path, and the path within that device; or NULL. */
static char *locate(pid_t pid, const char *path)
{
    CH_AUTO char *table = ch_format("/proc/%d/mountinfo", pid);
    CH_AUTO_STRVEC ch_strvec fields = {0};
    read_table(table, &fields);
    char **holder = NULL;
    for (size_t i = 0; i < fields.count; i += FIELD_COUNT) {
        char **mount = &fields.items[i];
        /* A later mount hides an earlier one at or below it, but "/" may be listed anywhere. */
        if (ch_path_below(path, mount[FIELD_POINT]) &&
            (!holder || !ch_equal(mount[FIELD_POINT], "/")))
            holder = mount;
    }
    if (!holder)
        return NULL;
    CH_AUTO char *within =
        ch_path_join(holder[FIELD_ROOT], ch_path_below(path, holder[FIELD_POINT]));
    return ch_format("%s %s", holder[FIELD_DEVICE], within);
}

bool engine_shares_folder(pid_t pid, const char *path)
{
    CH_AUTO char *real = ch_path_resolve(path);
    CH_AUTO char *through = ch_format("/proc/%d/root%s", pid, real);
    struct stat our_file, their_file;
    if (stat(real, &our_file) == 0 && stat(through, &their_file) == 0)
        return our_file.st_dev == their_file.st_dev && our_file.st_ino == their_file.st_ino;
    /* We cannot look into /proc/PID/root of another user's process, but can read its mountinfo. */
    CH_AUTO char *ours = locate(getpid(), real);
    CH_AUTO char *theirs = locate(pid, real);
    return ours && ch_equal(ours, theirs);
}
