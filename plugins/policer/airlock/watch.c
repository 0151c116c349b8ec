/*
 * --watch-airlock: shows the traffic of this project's sandboxes, and allows a host with one key.
 * It reaches each proxy through a socket in the run's private folder, which no sandbox can see.
 */
#include "airlock.h"

#include "rules/address.h"
#include "util/file.h"
#include "util/socket.h"
#include "util/spawn.h"
#include "util/text.h"
#include "watch_screen.h"

#include <ctype.h>
#include <poll.h>
#include <signal.h>
#include <time.h>

enum {
    SANDBOX_LIMIT = 256,
    QUESTION_LIMIT = 64,
    SCAN_MS = 100,     /* between looks for new sandboxes */
    SEQUENCE_MS = 250, /* the bytes of one key, such as an arrow, may arrive this far apart */
    ESCAPE = 27,
    CONTROL_C = 3,
    CONTROL_D = 4,
};

typedef struct watch {
    const ch_host *host;
    watch_screen screen;
    struct pollfd inputs[1 + SANDBOX_LIMIT]; /* the keyboard, and then each proxy */
    bool ours[1 + SANDBOX_LIMIT];            /* the proxy has said that it is this project's */
    size_t input_count;
    ch_strvec known_runs;
    int64_t scanned;
    int64_t ignoring_keys_until;
    /* The hosts to ask about; the first stays on the screen until it is answered. */
    cJSON *questions;
    ch_strvec declined;
} watch;

static volatile sig_atomic_t stopping;

static void on_signal(CH_UNUSED int number)
{
    stopping = true;
}

static void connect_to_run(watch *self, const char *run)
{
    ch_error ignored; /* the run has no Airlock, has not started it yet, or has ended */
    CH_AUTO char *path = ch_format("%s/%s/" ADMIN_SOCKET, self->host->paths->runs, run);
    CH_AUTO_FD int channel = access(path, F_OK) == 0 ? ch_unix_connect(path, &ignored) : -1;
    CH_AUTO_JSON cJSON *hello = cJSON_CreateObject();
    cJSON_AddStringToObject(hello, "project", self->host->paths->project_id);
    cJSON_AddBoolToObject(hello, "answers", self->screen.interactive);
    if (channel < 0 || message_send(channel, MESSAGE_WATCH, hello, -1, &ignored) < 0)
        return;
    channel_set_timeout(channel, 1);
    ch_strvec_push(&self->known_runs, run);
    self->ours[self->input_count] = false;
    self->inputs[self->input_count++] = (struct pollfd){ch_take_fd(&channel), POLLIN};
}

static void find_new_runs(watch *self)
{
    CH_AUTO_STRVEC ch_strvec runs = {0};
    if (ch_now_ms() - self->scanned < SCAN_MS)
        return;
    self->scanned = ch_now_ms();
    (void)ch_list_folder(self->host->paths->runs, &runs, &(ch_error){0});
    CH_EACH_STRING (run, ch_strvec_list(&runs))
        if (self->input_count < CH_COUNT(self->inputs) &&
            !ch_list_has(ch_strvec_list(&self->known_runs), run))
            connect_to_run(self, run);
}

static void show_question(watch *self)
{
    const cJSON *first = json_first(self->questions);
    if (!first)
        return;
    bool public = host_classify(json_string(first, "host")) == ADDRESS_PUBLIC &&
                  !json_boolean(first, "private", false);
    CH_AUTO char *text =
        ch_format("Allow %s%s? [r] this run, [a] always, [n] no: ", json_string(first, "place"),
                  public ? "" : " (this machine or a private network)");
    screen_ask(&self->screen, text);
}

static void add_question(watch *self, const cJSON *entry)
{
    const char *place = json_string(entry, "place");
    if (!self->screen.interactive || !place || !json_string(entry, "host") ||
        cJSON_GetArraySize(self->questions) == QUESTION_LIMIT)
        return;
    /* Do not ask again about a declined host, unless a request is waiting. That happens in a
     * sandbox that started after the answer. */
    if (ch_list_has(ch_strvec_list(&self->declined), place) &&
        !ch_equal(json_string(entry, "action"), "WAIT"))
        return;
    JSON_EACH (question, self->questions)
        if (ch_equal(json_string(question, "place"), place))
            return;
    cJSON_AddItemToArray(self->questions, cJSON_Duplicate(entry, true));
    if (!self->screen.question)
        show_question(self);
}

static const char *text_of(const cJSON *entry, const char *key)
{
    const char *text = json_string(entry, key);
    return text ? text : "";
}

static void show_traffic(const watch *self, const cJSON *entry)
{
    char clock[16];
    struct tm parts;
    (void)strftime(clock, sizeof clock, "%H:%M:%S", localtime_r(&(time_t){time(NULL)}, &parts));
    const char *action = text_of(entry, "action");
    CH_AUTO char *outcome =
        ch_equal(action, "WAIT") ? ch_format("waits %d seconds for an answer", WATCH_WAIT_SECONDS)
        : ch_equal(action, "BLOCK")
            ? ch_copy(text_of(entry, "reason"))
            : ch_format("%.0f %s", cJSON_GetNumberValue(cJSON_GetObjectItem(entry, "status")),
                        text_of(entry, "failure"));
    screen_print(&self->screen, "%s %-5s %s %s%.100s  %.200s", clock, action,
                 text_of(entry, "method"), text_of(entry, "place"), text_of(entry, "path"),
                 ch_trim(outcome));
}

static void read_proxy(watch *self, size_t index)
{
    AUTO_MESSAGE(received);
    if (message_receive(self->inputs[index].fd, &received, &(ch_error){0}) <= 0) {
        if (self->ours[index])
            screen_print(&self->screen, "A sandbox has ended.");
        close(self->inputs[index].fd);
        self->inputs[index] = self->inputs[--self->input_count];
        self->ours[index] = self->ours[self->input_count];
    } else if (received.type == MESSAGE_READY) {
        self->ours[index] = true;
        screen_print(&self->screen, "A sandbox is running.");
    } else if (received.type == MESSAGE_TRAFFIC) {
        show_traffic(self, received.document.root);
        if (json_boolean(received.document.root, "ask", false))
            add_question(self, received.document.root);
    }
}

/* Runs copilot_here with the flag. A new process reads the settings and the policy as they are
 * now. */
static bool allow(const ch_host *host, const char *flag, const char *place)
{
    ch_error err;
    pid_t pid;
    CH_AUTO char *option = ch_format("%s=%s", flag, place);
    ch_process process = {.argv = CH_LIST(host->paths->program, option),
                          .folder = host->paths->current,
                          .err = CH_FD(STDERR_FILENO)};
    if (ch_spawn(&process, &pid, &err) == 0)
        return ch_wait(pid) == 0;
    host->say(host, CH_LEVEL_WARNING, "%s", err.message);
    return false;
}

static void decline(watch *self, const char *place)
{
    size_t told = 0;
    CH_AUTO_JSON cJSON *order = cJSON_CreateObject();
    cJSON_AddStringToObject(order, "place", place);
    ch_strvec_push(&self->declined, place);
    (void)proxies_tell(self->host, MESSAGE_DECLINE, order, &told, &(ch_error){0});
    screen_print(&self->screen, "%s stays blocked.", place);
}

/* Gives one key in lower case, or 0. Neither pasted text nor an escape sequence is a key: the up
 * arrow, which a mouse wheel also sends, ends in "A". */
static int read_key(watch *self)
{
    unsigned char typed[256];
    ssize_t count = read(STDIN_FILENO, typed, sizeof typed);
    if (count <= 0)
        return count < 0 && errno == EINTR ? 0 : CONTROL_D;
    if (memchr(typed, CONTROL_C, (size_t)count))
        return CONTROL_C;
    if (count > 1 || *typed == ESCAPE)
        self->ignoring_keys_until = ch_now_ms() + SEQUENCE_MS;
    return ch_now_ms() < self->ignoring_keys_until ? 0 : tolower(*typed);
}

static void take_key(watch *self)
{
    int key = read_key(self);
    if (key == 'q' || key == CONTROL_C || key == CONTROL_D)
        stopping = true;
    if (!self->screen.question || (key != 'r' && key != 'a' && key != 'n'))
        return;
    CH_AUTO_JSON cJSON *question = cJSON_DetachItemFromArray(self->questions, 0);
    const char *place = json_string(question, "place");
    screen_ask(&self->screen, NULL);
    if (key == 'n' || !allow(self->host, key == 'a' ? "--allow-host" : "--allow-host-once", place))
        decline(self, place);
    show_question(self);
}

static void run(watch *self)
{
    while (!stopping && !ferror(stdout)) {
        find_new_runs(self);
        if (poll(self->inputs, (nfds_t)self->input_count, SCAN_MS) <= 0)
            continue;
        /* The key first, since it answers the question that was on the screen at the time. */
        if (self->inputs[0].revents)
            take_key(self);
        for (size_t i = self->input_count - 1; i > 0; i--)
            if (self->inputs[i].revents)
                read_proxy(self, i);
    }
}

int command_watch(const ch_host *host, CH_UNUSED const ch_option *option,
                  CH_UNUSED const char *argument, CH_UNUSED ch_error *err)
{
    const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction before[CH_COUNT(signals)];
    for (size_t i = 0; i < CH_COUNT(signals); i++)
        (void)sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal}, &before[i]);
    watch self = {.host = host, .input_count = 1, .questions = cJSON_CreateArray()};
    screen_open(&self.screen);
    self.inputs[0] = (struct pollfd){self.screen.interactive ? STDIN_FILENO : -1, POLLIN};
    host->say(host, CH_LEVEL_INFO, "Watching this project's sandboxes that use Airlock. %s",
              self.screen.interactive ? "Press q to stop."
                                      : "With no terminal, no host can be allowed from here.");
    run(&self);

    screen_close(&self.screen);
    for (size_t i = 1; i < self.input_count; i++)
        close(self.inputs[i].fd);
    for (size_t i = 0; i < CH_COUNT(signals); i++)
        (void)sigaction(signals[i], &before[i], NULL);
    ch_strvec_free(&self.known_runs);
    ch_strvec_free(&self.declined);
    cJSON_Delete(self.questions);
    return 0;
}
