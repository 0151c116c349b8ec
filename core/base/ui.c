#include "ui.h"

#include "keep.h"
#include "monitor/loop.h"
#include "paths.h"
#include "util/path.h"
#include "util/strvec.h"
#include "util/text.h"

#include <termios.h>

static const struct {
    const char *label;
    const char *finding;
    const char *colour;
} levels[] = {
    [CH_LEVEL_DEBUG] = {"debug: ", "note", "2"},
    [CH_LEVEL_INFO] = {"", "ok", "2"},
    [CH_LEVEL_WARNING] = {"warning: ", "warning", "33"},
    [CH_LEVEL_FAULT] = {"", "FAULT", "31"},
};

static unsigned faults;
static struct termios saved_modes;
static bool saved;

static bool takes_escapes(void)
{
    return isatty(STDERR_FILENO) && !ch_equal(getenv("TERM"), "dumb");
}

/* While a sandbox runs the terminal is raw, and a newline alone does not return the cursor. */
static const char *line_end(void)
{
    struct termios modes;
    return tcgetattr(STDERR_FILENO, &modes) == 0 && !(modes.c_oflag & OPOST) ? "\r\n" : "\n";
}

/* Later lines are indented, so that none can be mistaken for a message of its own. */
static void write_message(ch_level level, const char *text, const char *end)
{
    CH_AUTO char *safe = ch_printable(text, true);
    CH_AUTO_STRBUF ch_strbuf message = {0};
    if (takes_escapes() && !ch_getenv("NO_COLOR"))
        ch_strbuf_printf(&message, "\033[%smcopilot_here:\033[0m ", levels[level].colour);
    else
        ch_strbuf_puts(&message, "copilot_here: ");
    ch_strbuf_puts(&message, levels[level].label);
    for (const char *at = safe; *at; at++) {
        if (*at == '\n')
            ch_strbuf_printf(&message, "%s  ", line_end());
        else
            ch_strbuf_add(&message, at, 1);
    }
    ch_strbuf_puts(&message, end);
    (void)fflush(stdout);
    (void)fputs(message.data, stderr);
}

void ui_vsay(ch_level level, const char *format, va_list arguments)
{
    const char *debug = ch_getenv("COPILOT_HERE_DEBUG");
    if (level == CH_LEVEL_DEBUG && !ch_equal(debug, "1") && !ch_equal_any_case(debug, "true"))
        return;
    CH_AUTO char *text = ch_vformat(format, arguments);
    write_message(level > CH_LEVEL_FAULT ? CH_LEVEL_FAULT : level, text, line_end());
}

void ui_say(ch_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ui_vsay(level, format, arguments);
    va_end(arguments);
}

void ui_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CH_AUTO char *text = ch_vformat(format, arguments);
    va_end(arguments);
    CH_AUTO char *safe = ch_printable(text, false);
    puts(safe);
}

bool ui_attended(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

const char *ui_ask(const char *question)
{
    if (!ui_attended())
        return NULL;
    /* Discard pending input. It was typed before the question, or a sandbox caused it. */
    (void)tcflush(STDIN_FILENO, TCIFLUSH);
    write_message(CH_LEVEL_INFO, question, " ");
    char answer[1024];
    ssize_t got = loop_await(STDIN_FILENO) ? read(STDIN_FILENO, answer, sizeof answer) : 0;
    if (got > 0)
        return ch_trim(keep_own(ch_copy_n(answer, (size_t)got)));
    (void)fputs("\n", stderr);
    return NULL;
}

bool ui_confirm(const char *question)
{
    const char *answer = ui_ask(keep("%s [y/N]", question));
    return answer && ch_list_has_any_case(CH_LIST("y", "yes"), answer);
}

static void print_lines(const char *label, const char *text)
{
    CH_AUTO_STRVEC ch_strvec lines = {0};
    ch_strvec_split(&lines, text, "\n");
    for (size_t i = 0; i < lines.count; i++)
        ui_print("%-8s %s", i ? "" : label, lines.items[i]);
}

void ui_finding(ch_level level, const char *text, const char *fix)
{
    faults += level >= CH_LEVEL_FAULT;
    print_lines(levels[level > CH_LEVEL_FAULT ? CH_LEVEL_FAULT : level].finding, text);
    if (fix)
        print_lines("  fix", fix);
}

unsigned ui_fault_count(void)
{
    return faults;
}

void ui_save_terminal(void)
{
    saved = tcgetattr(STDIN_FILENO, &saved_modes) == 0;
    CH_AUTO char *safe = ch_printable(ch_path_name(paths.current), false);
    /* Push the window's title on xterm's stack of titles, and set a new one. */
    if (saved && takes_escapes())
        (void)fprintf(stderr, "\033[22;0t\033]0;%s\007", safe);
}

void ui_restore_terminal(void)
{
    if (!saved)
        return;
    saved = false;
    if (takes_escapes())
        (void)fputs("\033[23;0t", stderr); /* pops the window's title */
    /* TCSAFLUSH discards pending input. The sandbox can send queries to the terminal, and the
     * user's shell would read the replies as typed commands. */
    (void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved_modes);
}
