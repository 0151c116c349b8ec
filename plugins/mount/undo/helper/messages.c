#include "mount/undo/helper/messages.h"

#include "util/path.h"
#include "util/strbuf.h"
#include "util/text.h"

#include <inttypes.h>

enum {
    LIST_LIMIT = 20,
    PROGRESS_DELAY_MS = 700,
    PROGRESS_STEP_MS = 150,
};

static const char *base_folder = "/";
static int64_t next_progress;
static bool progress_visible;

void say(message_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CH_AUTO char *text = ch_vformat(format, arguments);
    va_end(arguments);
    printf("%c%s%c", kind, text, '\0');
}

void say_list(message_kind kind, const ch_strvec *lines, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CH_AUTO char *heading = ch_vformat(format, arguments);
    va_end(arguments);
    CH_AUTO_STRBUF ch_strbuf text = {0};
    for (size_t i = 0; i < lines->count && i < LIST_LIMIT; i++)
        ch_strbuf_printf(&text, "\n  %s", lines->items[i]);
    if (lines->count > LIST_LIMIT)
        ch_strbuf_printf(&text, "\n  and %zu more", lines->count - LIST_LIMIT);
    if (lines->count)
        say(kind, "%s%s", heading, text.data);
}

void show_paths_from(const char *folder)
{
    base_folder = folder;
}

char *shown_path(const char *root, const char *relative)
{
    CH_AUTO char *whole = ch_path_join(root, relative);
    const char *rest = ch_path_below(whole, base_folder);
    return ch_printable(!rest ? whole : *rest ? rest : ".", false);
}

char *shown_size(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < CH_COUNT(units); unit++)
        amount /= 1024;
    return ch_format("%.1f %s", amount, units[unit]);
}

void progress_show(const char *work, uint64_t done, uint64_t total)
{
    int64_t now = ch_now_ms();
    if (!next_progress)
        next_progress = now + PROGRESS_DELAY_MS;
    if (now < next_progress)
        return;
    next_progress = now + PROGRESS_STEP_MS;
    if (!isatty(HELPER_PROGRESS_FD) || ch_equal(getenv("TERM"), "dumb"))
        return;
    progress_visible = true;
    dprintf(HELPER_PROGRESS_FD, "\rcopilot_here: %s: %" PRIu64 "%s\033[K", work,
            total ? done * 100 / total : done, total ? "%" : "");
}

void progress_clear(void)
{
    if (progress_visible)
        dprintf(HELPER_PROGRESS_FD, "\r\033[K");
    progress_visible = false;
}
