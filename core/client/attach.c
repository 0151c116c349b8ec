/* --attach-sandbox and --sandbox-log: following the latest detached command of a named sandbox. */
#include "sandboxes.h"

#include "base/ui.h"
#include "guest/pump.h"
#include "monitor/loop.h"
#include "monitor/messages.h"
#include "monitor/output_log.h"
#include "monitor/record.h"
#include "terminal.h"
#include "util/file.h"
#include "util/text.h"

#include <signal.h>

enum {
    REPLAY_LIMIT = 512 << 10, /* of earlier output, for a terminal */
    BACKGROUND_CHECK_MS = 200,
};

struct attachment {
    int monitor; /* -1 if the command has ended */
    int log;
    bool terminal;
    bool leaving; /* the user is detaching, and the command runs on */
    struct output_header header;
    uint64_t position;
    struct escapes escapes;
    struct pump input;
};

/* Prints the text safely, keeping its tabs. Unless `all` is set, non-ASCII bytes at its end stay in
 * the buffer, since the rest of a UTF-8 character may come with the next piece. */
static void print_text(ch_strbuf *text, bool all)
{
    size_t length = text->length;
    while (!all && length > 0 && (unsigned char)text->data[length - 1] >= 0x80 &&
           text->length - length < PUMP_SIZE)
        length--;
    CH_AUTO_STRBUF ch_strbuf safe = {0};
    for (size_t at = 0; at < length;) {
        size_t part = strcspn(text->data + at, "\t");
        part = part < length - at ? part : length - at;
        CH_AUTO char *raw = ch_copy_n(text->data + at, part);
        CH_AUTO char *printable = ch_printable(raw, true);
        ch_strbuf_printf(&safe, "%s%s", printable, at + part < length ? "\t" : "");
        at += part + 1;
    }
    (void)ch_write_all(STDOUT_FILENO, safe.data, safe.length);
    ch_strbuf_consume(text, length);
}

/* Shows the log from our position on. `earlier` is set for output from before we attached. Only its
 * text and drawing are replayed, so that the terminal does not answer old queries. */
static int show_output(struct attachment *self, bool earlier, ch_error *err)
{
    if (output_log_read_header(self->log, &self->header, err) < 0)
        return -1;
    char bytes[PUMP_SIZE];
    CH_AUTO_STRBUF ch_strbuf kept = {0};
    for (size_t got;
         (got = output_log_read(self->log, &self->header, &self->position, bytes, sizeof bytes));) {
        if (!self->terminal) {
            escapes_filter(&self->escapes, bytes, got, ESCAPES_KEEP_TEXT, &kept);
            print_text(&kept, self->position == self->header.total);
            continue;
        }
        if (earlier) {
            escapes_filter(&self->escapes, bytes, got, ESCAPES_KEEP_DRAWING, &kept);
        } else {
            escapes_follow(&self->escapes, bytes, got);
            ch_strbuf_add(&kept, bytes, got);
        }
        (void)ch_write_all(STDOUT_FILENO, kept.data, kept.length);
        ch_strbuf_truncate(&kept, 0);
    }
    return 0;
}

/* A program that fills the screen draws all of it again when the window's size changes. */
static void ask_for_redraw(const struct attachment *self)
{
    protocol_tell(self->monitor, WIRE_RESIZE, terminal_size());
    protocol_tell(self->monitor, WIRE_SIGNAL, wire_from_signal(SIGWINCH));
}

static void pass_input(struct attachment *self)
{
    struct pump *pump = &self->input;
    enum pump_event event = pump_step(pump);
    const char *key = event == PUMP_READ && self->terminal
                          ? terminal_find_leave_key(pump->bytes, pump->end)
                          : NULL;
    if (key)
        pump->end = (size_t)(key - pump->bytes);
    if (key && !pump_is_empty(pump))
        (void)pump_step(pump);
    if (event == PUMP_ENDED || event == PUMP_REFUSED)
        pump->from = -1;
    self->leaving = key || (event == PUMP_ENDED && self->terminal);
}

static int read_from_monitor(struct attachment *self, ch_error *err)
{
    struct wire_header header;
    CH_AUTO_FD int unused = -1;
    if (wire_receive(self->monitor, 0, &header, NULL, &unused) > 0 &&
        header.type == PROTOCOL_OUTPUT)
        protocol_tell(self->monitor, PROTOCOL_SEEN, 0);
    else
        ch_close(&self->monitor);
    return show_output(self, false, err);
}

/* A signal, such as the hang-up of a closed terminal, only makes us leave. */
static int follow(struct attachment *self, ch_error *err)
{
    while (self->monitor >= 0 && !self->leaving && !loop_signal()) {
        struct pollfd waits[] = {{.fd = self->monitor, .events = POLLIN}, pump_wait(&self->input)};
        bool background = waits[1].fd == STDIN_FILENO && terminal_is_in_background();
        (void)loop_poll(waits, background ? 1 : 2, background ? BACKGROUND_CHECK_MS : -1);
        if (waits[0].revents && read_from_monitor(self, err) < 0)
            return -1;
        if (waits[1].revents)
            pass_input(self);
        if (loop_take_terminal_signal(SIGWINCH) && self->terminal)
            protocol_tell(self->monitor, WIRE_RESIZE, terminal_size());
        if (loop_take_terminal_signal(SIGTSTP))
            self->leaving = true;
    }
    return 0;
}

static int open_log(const char *name, int *log, ch_error *err)
{
    *log = open(record_path(name, "output"), O_RDONLY | O_CLOEXEC);
    if (*log >= 0)
        return 0;
    return ch_fail(err,
                   "the sandbox %s has had no detached command; start one with: copilot_here --in "
                   "%s --detach",
                   name, name);
}

static int receive_descriptor(int monitor)
{
    struct wire_header header;
    int fd = -1;
    (void)wire_receive(monitor, 0, &header, NULL, &fd);
    return fd;
}

static int reach_command(const char *name, struct attachment *self, ch_error *err)
{
    CH_AUTO_JSON cJSON *description = NULL;
    self->monitor = record_connect(name);
    int answered = self->monitor < 0
                       ? 0
                       : protocol_ask(self->monitor, PROTOCOL_DESCRIBE, NULL, &description, err);
    if (answered < 0)
        return -1;
    if (answered && protocol_ask(self->monitor, PROTOCOL_ATTACH, NULL, NULL, err) > 0) {
        self->input.from = STDIN_FILENO;
        self->input.to = receive_descriptor(self->monitor);
        self->log = receive_descriptor(self->monitor);
        return 0;
    }
    ch_close(&self->monitor);
    return open_log(name, &self->log, err);
}

static int show_screen(struct attachment *self, ch_error *err)
{
    if (self->terminal && self->header.total > REPLAY_LIMIT) {
        self->position = self->header.total - REPLAY_LIMIT;
        self->escapes.modes = self->header.modes;
    }
    if (self->terminal)
        terminal_enter(&self->escapes.modes);
    int result = show_output(self, true, err);
    if (self->terminal && self->monitor >= 0)
        ask_for_redraw(self);
    if (result == 0)
        result = follow(self, err);
    if (self->terminal)
        terminal_leave_midway(&self->escapes.modes);
    return result;
}

int sandboxes_attach(CH_UNUSED const ch_host *host, CH_UNUSED const ch_option *option,
                     const char *name, ch_error *err)
{
    static struct attachment self = {.input.from = -1};
    self.terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (sandboxes_check_exists(name, err) < 0 || reach_command(name, &self, err) < 0 ||
        output_log_read_header(self.log, &self.header, err) < 0 || loop_catch_signals(err) < 0)
        return -1;
    messages_show(name);
    bool had_ended = self.header.exit_code != OUTPUT_LOG_RUNNING;
    if (self.terminal && self.monitor >= 0)
        ui_say(CH_LEVEL_INFO,
               "attached to the sandbox %s; " TERMINAL_LEAVE_KEY " leaves it running", name);
    loop_catch_terminal_signals();
    if (show_screen(&self, err) < 0)
        return -1;
    if (loop_signal() == SIGHUP)
        return 128 + SIGHUP;
    messages_show(name);
    if (had_ended && self.terminal)
        ui_say(CH_LEVEL_INFO,
               "that command has already ended. To start the agent: copilot_here --in %s --detach",
               name);
    if (self.header.exit_code != OUTPUT_LOG_RUNNING)
        return self.header.exit_code;
    if (self.monitor < 0)
        return ch_fail(err,
                       "the sandbox %s stopped before this command ended, so it has no exit code; "
                       "start the command again with --in %s",
                       name, name);
    if (self.terminal)
        (void)fputs("\n", stderr);
    ui_say(CH_LEVEL_INFO, "the command runs on. To return: copilot_here --attach-sandbox %s", name);
    return loop_signal() ? 128 + loop_signal() : 0;
}

int sandboxes_print_log(CH_UNUSED const ch_host *host, CH_UNUSED const ch_option *option,
                        const char *name, ch_error *err)
{
    static struct attachment self;
    if (sandboxes_check_exists(name, err) < 0 || open_log(name, &self.log, err) < 0 ||
        show_output(&self, true, err) < 0)
        return -1;
    if (self.header.total > OUTPUT_LOG_SIZE)
        ui_say(CH_LEVEL_INFO, "only the last %d MiB of the output are kept", OUTPUT_LOG_SIZE >> 20);
    messages_show(name);
    return 0;
}
