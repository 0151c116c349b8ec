/* --list-sandboxes, as a table or as JSON. */
#include "sandboxes.h"

#include "base/keep.h"
#include "base/paths.h"
#include "base/ui.h"
#include "monitor/record.h"
#include "util/text.h"

#include <ftw.h>
#include <poll.h>
#include <time.h>

enum {
    OPEN_FOLDER_LIMIT = 64,
    COMMAND_WIDTH = 60,
};

enum column {
    NAME,
    STATE,
    RUNTIME,
    AGE,
    DISK,
    PORTS,
    PROJECT,
    RUNS,
    COLUMN_COUNT
};

static uint64_t disk_total;

static int count_file(CH_UNUSED const char *path, const struct stat *status, int type,
                      CH_UNUSED struct FTW *position)
{
    disk_total += type == FTW_NS ? 0 : (uint64_t)status->st_blocks * 512;
    return 0;
}

static uint64_t disk_use(const char *name)
{
    disk_total = 0;
    (void)nftw(record_path(name, ""), count_file, OPEN_FOLDER_LIMIT, FTW_PHYS | FTW_MOUNT);
    return disk_total;
}

static void copy_member(cJSON *to, const cJSON *from, const char *name, cJSON *otherwise)
{
    const cJSON *member = cJSON_GetObjectItemCaseSensitive(from, name);
    cJSON_AddItemToObject(to, name, cJSON_Duplicate(member ? member : otherwise, true));
    cJSON_Delete(otherwise);
}

/* The state is found afresh, from the lock and the monitor, so no crash can leave it untrue. */
static const char *ask_state(const char *name, cJSON **description)
{
    ch_error ignored;
    CH_AUTO_FD int monitor = record_connect(name);
    if (monitor < 0)
        return record_is_locked(name) ? "changing" : "stopped";
    int answered = protocol_ask(monitor, PROTOCOL_DESCRIBE, NULL, description, &ignored);
    return answered > 0 ? "running" : answered == 0 ? "changing" : "unreachable";
}

static cJSON *describe(const char *name)
{
    ch_error err;
    CH_AUTO_JSON cJSON *record = NULL;
    CH_AUTO_JSON cJSON *description = NULL;
    bool readable = record_read(name, &record, &err) >= 0;
    if (!readable)
        ui_say(CH_LEVEL_WARNING, "%s", err.message);
    const char *state = ask_state(name, &description);
    uint64_t created = protocol_number(record, "created");
    uint64_t now = (uint64_t)time(NULL);
    cJSON *item = cJSON_CreateObject();
    cJSON_AddStringToObject(item, "name", name);
    CH_EACH_STRING (member, CH_LIST("project", "folder", "runtime", "image"))
        copy_member(item, record, member, cJSON_CreateNull());
    cJSON_AddStringToObject(item, "state", readable || description ? state : "unreadable");
    copy_member(item, description, "commands", cJSON_CreateArray());
    copy_member(item, description ? description : record, "ports", cJSON_CreateArray());
    cJSON_AddNumberToObject(item, "created", (double)created);
    cJSON_AddNumberToObject(item, "age_seconds",
                            created && now > created ? (double)(now - created) : 0);
    cJSON_AddNumberToObject(item, "disk_bytes", (double)disk_use(name));
    return item;
}

static const char *show_age(unsigned long long seconds)
{
    if (seconds < 3600)
        return seconds < 60 ? keep("%llus", seconds) : keep("%llum", seconds / 60);
    return seconds < 2 * 86400ULL ? keep("%lluh", seconds / 3600) : keep("%llud", seconds / 86400);
}

static const char *show_size(uint64_t bytes)
{
    double amount = (double)bytes / 1000;
    const char *unit = "kMGT";
    for (; amount >= 1000 && unit[1]; unit++)
        amount /= 1000;
    return keep("%.*f %cB", amount < 10, amount, *unit);
}

static const char *show_list(const ch_strvec *list)
{
    return list->count ? keep_own(ch_list_join(ch_strvec_list(list), ", ")) : "-";
}

static const char **make_row(const cJSON *item)
{
    CH_AUTO_STRVEC ch_strvec ports = {0};
    CH_AUTO_STRVEC ch_strvec commands = {0};
    protocol_get_list(item, "ports", &ports);
    const cJSON *command;
    cJSON_ArrayForEach (command, cJSON_GetObjectItemCaseSensitive(item, "commands")) {
        const char *text = protocol_text(command, "command");
        ch_strvec_pushf(&commands, "%.*s%s", COMMAND_WIDTH, text && *text ? text : "a shell",
                        protocol_flag(command, "detached") ? " (detached)" : "");
    }
    const char *project = protocol_text(item, "project");
    const char *in_home = project ? ch_skip_prefix(project, keep("%s/", paths.home)) : NULL;
    const char **row = keep_alloc(COLUMN_COUNT * sizeof *row);
    row[NAME] = protocol_text(item, "name");
    row[STATE] = protocol_text(item, "state");
    row[RUNTIME] = protocol_text(item, "runtime") ? protocol_text(item, "runtime") : "-";
    row[AGE] = show_age(protocol_number(item, "age_seconds"));
    row[DISK] = show_size(protocol_number(item, "disk_bytes"));
    row[PORTS] = show_list(&ports);
    row[PROJECT] = in_home ? keep("~/%s", in_home) : project ? project : "-";
    row[RUNS] = show_list(&commands);
    return row;
}

static void print_table(const cJSON *items)
{
    static const char *const heading[] = {"NAME", "STATE", "RUNTIME", "AGE",
                                          "DISK", "PORTS", "PROJECT", "RUNS"};
    struct list rows = {0};
    list_add(&rows, heading);
    for (const cJSON *item = items->child; item; item = item->next)
        list_add(&rows, make_row(item));
    size_t widths[COLUMN_COUNT] = {0};
    EACH (const char *const, row, &rows)
        for (size_t i = 0; i < RUNS; i++)
            widths[i] = strlen(row[i]) > widths[i] ? strlen(row[i]) : widths[i];
    EACH (const char *const, row, &rows) {
        CH_AUTO_STRBUF ch_strbuf line = {0};
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            ch_strbuf_printf(&line, "%s%-*s", i ? "  " : "", (int)widths[i], row[i]);
        ui_print("%s", line.data);
    }
}

int sandboxes_list(CH_UNUSED const ch_host *host, const ch_option *option, const char *format,
                   ch_error *err)
{
    if (format && !ch_equal_any_case(format, "json"))
        return ch_fail(err, "%s has no format \"%.100s\"; use %s=json", option->name, format,
                       option->name);
    CH_AUTO_STRVEC ch_strvec names = {0};
    if (record_list(&names, err) < 0)
        return -1;
    CH_AUTO_JSON cJSON *items = cJSON_CreateArray();
    CH_EACH_STRING (name, ch_strvec_list(&names))
        cJSON_AddItemToArray(items, describe(name));
    if (format)
        puts(keep_own(cJSON_Print(items)));
    else if (names.count)
        print_table(items);
    else
        ui_print("There is no named sandbox. To make one: copilot_here --in NAME");
    return 0;
}
