/*
 * copy-peer: a static program that a runtime runs in a volume, beside the sandbox.
 *
 *   serve                      moves files for the host
 *   keep SECONDS [FOLDER...]   waits until nothing has been served for that long
 *   find PATH                  fails, and names the path, unless it exists
 *   watch-seal ADDRESS PORT    prints "open" if that answers, and then "sealed" once it stops
 */
#include "peer.h"

#include "frames.h"
#include "util/file.h"
#include "util/tcp.h"
#include "util/text.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <time.h>

enum {
    KEEP_STEP_SECONDS = 2,
    FIRST_USE_SECONDS = 10 * 60, /* a volume that was never served holds no work */
    STORE_SECONDS = 30 * 24 * 60 * 60,
    FIRST_ANSWER_MS = 5000,
    LEAST_SILENCE_MS = 1200, /* long enough for TCP to try twice */
    SEAL_WAIT_MS = 10000,
    SEAL_RETRY_MS = 100,
};

/* Removes the agents' programs that no run has used for a month. */
static void prune_store(void)
{
    ch_error ignored;
    CH_AUTO_STRVEC ch_strvec folders = {0};
    (void)ch_list_real_folders(CH_VOLUME_STORE, &folders);
    CH_EACH_STRING (folder, ch_strvec_list(&folders)) {
        CH_AUTO char *mark = ch_format("%s" MARK_SUFFIX, folder);
        struct stat status;
        if (stat(mark, &status) == 0 && time(NULL) - status.st_mtime > STORE_SECONDS &&
            ch_remove_tree(folder, &ignored) == 0)
            (void)unlink(mark);
    }
}

/* Handles SIGTERM, which a container's first process (PID 1) would otherwise ignore. */
static void end_at_once(CH_UNUSED int number)
{
    _exit(0);
}

/* Keeps the container alive until no `serve` has run for `seconds`, and then creates the file
 * "ended" in each of the folders. */
static int keep(uint64_t seconds, char **folders)
{
    (void)signal(SIGTERM, end_at_once);
    for (int64_t left = FIRST_USE_SECONDS; left >= 0;) {
        sleep(KEEP_STEP_SECONDS);
        left = unlink(IN_USE_FILE) == 0 ? (int64_t)seconds : left - KEEP_STEP_SECONDS;
    }
    for (; *folders; folders++) {
        ch_error err;
        if (ch_write_below(*folders, "ended", "", 0, 0644, false, &err) < 0)
            fail("%s", err.message);
    }
    return 0;
}

static int find(const char *path)
{
    if (!ch_exists(path))
        fail("cannot find %s", path);
    return 0;
}

static bool answers(const char *address, uint16_t port, int milliseconds)
{
    CH_AUTO_FD int fd = ch_tcp_dial(address, port);
    int cause = 0;
    return fd >= 0 && poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, milliseconds) > 0 &&
           getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause}) == 0 && !cause;
}

/* Checks that a network filter works: the address must answer at first, and then stop answering. In
 * between it waits for a byte of input, which says that the filter is in place. */
static int watch_seal(const char *address, uint16_t port)
{
    int64_t start = ch_now_ms();
    bool open = answers(address, port, FIRST_ANSWER_MS);
    /* The timeout grows with the time that the first connection took, so that a slow network is not
     * mistaken for a blocked one. */
    int silence = LEAST_SILENCE_MS + 4 * (int)(ch_now_ms() - start);
    puts(open ? "open" : "silent");
    frames_flush(stdout);
    if (!open || getchar() == EOF)
        return 0;
    int64_t deadline = ch_now_ms() + SEAL_WAIT_MS;
    while ((open = answers(address, port, silence)) && ch_now_ms() < deadline)
        (void)poll(NULL, 0, SEAL_RETRY_MS);
    puts(open ? "leaks" : "sealed");
    return 0;
}

int main(int count, char **words)
{
    uint64_t number;
    umask(022);
    if (count == 2 && ch_equal(words[1], "serve")) {
        prune_store();
        return peer_serve();
    }
    if (count >= 3 && ch_equal(words[1], "keep") && ch_parse_number(words[2], UINT32_MAX, &number))
        return keep(number, words + 3);
    if (count == 3 && ch_equal(words[1], "find"))
        return find(words[2]);
    if (count == 4 && ch_equal(words[1], "watch-seal") &&
        ch_parse_number(words[3], UINT16_MAX, &number))
        return watch_seal(words[2], (uint16_t)number);
    fail("This program is started by copilot_here, beside a sandbox on another machine.");
}
