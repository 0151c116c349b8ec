/*
 * copy-files STEP RECORDS [PEER]: moves files between the host and a volume. It reads what the
 * other side sends, so that the launcher need not, and can write only to the mounts that come back.
 *
 *   send      makes the volume ready for a start
 *   compare   prints "changed" if `update` has anything to send
 *   update    sends the host's changes to a sandbox that runs
 *   fetch     downloads the sandbox's changes, and applies them
 *   apply     finishes writing changes that were downloaded
 *
 * Descriptor 3 leads to the peer, and 4 to the user. PEER is the peer's program, which is given if
 * the connection is new. Each line of the output is a warning.
 */
#include "trees.h"

#include "util/confine.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/time.h>

enum {
    PEER_FD = 3,
    SILENCE_SECONDS = 300,
};

static struct volume volume;

static void confine(bool sends)
{
    CH_AUTO_STRVEC ch_strvec readable = {0};
    CH_AUTO_STRVEC ch_strvec writable = {0};
    ch_strvec_push(&readable, volume.program);
    ch_strvec_push(&writable, volume.records);
    EACH_TREE (tree, &volume) {
        if (sends)
            ch_strvec_adopt(&readable, ch_path_join(tree->root, tree->only ? tree->only : ""));
        else if (tree->comes_back)
            ch_strvec_push(&writable, tree->root);
    }
    ch_error err;
    if (ch_confine(&(ch_confinement){ch_strvec_list(&readable), ch_strvec_list(&writable)}, &err) <
        0)
        fail("%s", err.message);
}

static void open_peer(void)
{
    static char buffers[2][FRAME_LIMIT];
    const struct timeval silence = {.tv_sec = SILENCE_SECONDS};
    if (setsockopt(PEER_FD, SOL_SOCKET, SO_RCVTIMEO, &silence, sizeof silence) < 0 ||
        setsockopt(PEER_FD, SOL_SOCKET, SO_SNDTIMEO, &silence, sizeof silence) < 0)
        fail_errno("cannot use the connection");
    volume.in = frames_open(PEER_FD, "r");
    volume.out = frames_open(dup(PEER_FD), "w");
    (void)setvbuf(volume.in, buffers[0], _IOFBF, FRAME_LIMIT);
    (void)setvbuf(volume.out, buffers[1], _IOFBF, FRAME_LIMIT);
}

int main(int count, char **words)
{
    if (count != 3 && count != 4)
        fail("This program is started by copilot_here.");
    const char *step = words[1];
    volume.records = words[2];
    volume.program = words[3];
    (void)signal(SIGPIPE, SIG_IGN);
    ch_error err;
    CH_AUTO char *lock = ch_path_join(volume.records, "lock");
    if (ch_lock_file(lock, LOCK_EX, &err) < 0)
        fail("%s", err.message);
    trees_load(&volume);
    bool sends = !ch_equal(step, "fetch") && !ch_equal(step, "apply");
    confine(sends);
    EACH_TREE (tree, &volume)
        tree->wanted = tree->updated || ch_equal(step, "send");
    if (ch_equal(step, "compare")) {
        printf("%s", send_is_due(&volume) ? "changed" : "");
    } else if (sends) {
        open_peer();
        send_trees(&volume);
    } else {
        apply_changes(&volume);
    }
    if (ch_equal(step, "fetch")) {
        open_peer();
        fetch_changes(&volume);
        apply_changes(&volume);
    }
    return 0;
}
