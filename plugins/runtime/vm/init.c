/* vm-init [as-root] [online] [one-output]: the virtual machine's first program, linked statically
 * and stored in the initrd. It sets the machine up, runs the guest, and relays the standard streams
 * to the host. Its own errors go to the console. */
#include "boot.h"
#include "common/kernel/inside.h"
#include "common/kernel/layout.h"
#include "common/kernel/setup.h"
#include "frames.h"
#include "machine.h"
#include "util/file.h"
#include "util/socket.h"

#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <termios.h>

enum {
    MOST_DESCRIPTORS = 1 << 19
};

static uid_t uid;
static gid_t gid;

static int become_user(ch_error *err)
{
    if (setup_no_privileges(err) < 0)
        return -1;
    if (setgroups(1, (gid_t[]){LAYOUT_UNMAPPED_GROUP}) < 0 || setgid(gid) < 0 || setuid(uid) < 0)
        return ch_fail_errno(err, "cannot become the user");
    return setup_no_capabilities(err);
}

static int stay_root(CH_UNUSED ch_error *err)
{
    return 0;
}

static void relay_input(int port, const int ends[3])
{
    struct frame frame;
    close(ends[FRAME_OUTPUT]);
    close(ends[FRAME_ERRORS]);
    while (frame_read(port, &frame) && frame.length &&
           ch_write_all(ends[FRAME_INPUT], frame.bytes, frame.length) == 0)
        continue;
}

static void relay_output(int port, const int ends[3])
{
    struct pollfd waits[] = {[0] = {port, POLLIN},
                             [FRAME_OUTPUT] = {ends[FRAME_OUTPUT], POLLIN},
                             [FRAME_ERRORS] = {ends[FRAME_ERRORS], POLLIN}};
    struct frame frame;
    close(ends[FRAME_INPUT]);
    while ((waits[FRAME_OUTPUT].fd >= 0 || waits[FRAME_ERRORS].fd >= 0) &&
           poll(waits, CH_COUNT(waits), -1) > 0) {
        for (enum frame_kind kind = FRAME_OUTPUT; kind <= FRAME_ERRORS; kind++)
            if (waits[kind].revents && !frame_forward(waits[kind].fd, kind, port))
                ch_close(&waits[kind].fd);
        /* The host sends a frame back when nobody reads that stream any more. */
        if (waits[0].revents && frame_read(port, &frame) && frame.kind < CH_COUNT(waits))
            ch_close(&waits[frame.kind].fd);
    }
}

static void close_all(int fds[3])
{
    for (int i = 0; i < 3; i++)
        ch_close(&fds[i]);
}

static pid_t fork_relay(void (*relay)(int, const int[3]), int port, const int ours[3],
                        int guest_ends[3])
{
    pid_t child = fork();
    if (child == 0) {
        close_all(guest_ends);
        relay(port, ours);
        _exit(0);
    }
    return child;
}

/* The pipes are the user's, so that a command can open /dev/stdout. */
static int make_pipes(int ours[3], int guest_ends[3], ch_error *err)
{
    for (int i = 0; i < 3; i++) {
        int ends[2];
        if (ch_pipe(ends, err) < 0 || fchown(ends[0], uid, gid) < 0)
            return ch_fail_errno(err, "cannot make a pipe");
        bool guest_reads = i == FRAME_INPUT;
        guest_ends[i] = guest_reads ? ends[0] : ends[1];
        ours[i] = guest_reads ? ends[1] : ends[0];
    }
    return 0;
}

/* Returns when the guest has ended and its exit code is on its way. */
static int run(const char *const *words, ch_error *err)
{
    int input = -1, output = -1, stream = -1, ours[3], guest_ends[3];
    if (boot_files(err) < 0 || boot_network(ch_list_has(words, MACHINE_ONLINE), err) < 0 ||
        inside_read_user(&uid, &gid, err) < 0 || make_pipes(ours, guest_ends, err) < 0 ||
        (input = boot_open_port(MACHINE_INPUT, err)) < 0 ||
        (output = boot_open_port(MACHINE_OUTPUT, err)) < 0)
        return -1;
    pid_t input_relay = fork_relay(relay_input, input, ours, guest_ends);
    if (input_relay < 0 || fork_relay(relay_output, output, ours, guest_ends) < 0)
        return ch_fail_errno(err, "cannot start a process");
    close_all(ours);
    int errors = guest_ends[ch_list_has(words, MACHINE_ONE_OUTPUT) ? FRAME_OUTPUT : FRAME_ERRORS];
    if ((stream = boot_open_port(MACHINE_STREAM, err)) < 0)
        return -1;
    pid_t guest =
        inside_start((int[]){guest_ends[FRAME_INPUT], guest_ends[FRAME_OUTPUT], errors}, stream,
                     ch_list_has(words, MACHINE_AS_ROOT) ? stay_root : become_user, err);
    if (guest < 0)
        return -1;
    close_all(guest_ends);
    struct frame last = {FRAME_EXIT, 1, {(char)inside_wait(guest)}};
    kill(input_relay, SIGKILL);
    while (wait(NULL) > 0)
        continue;
    sync();
    return frame_write(output, &last) ? 0 : ch_fail_errno(err, "cannot report the exit code");
}

int main(CH_UNUSED int argc, char **argv)
{
    ch_error err;
    (void)signal(SIGPIPE, SIG_IGN);
    (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){MOST_DESCRIPTORS, MOST_DESCRIPTORS});
    if (run((const char *const *)argv, &err) == 0)
        for (;;)
            pause(); /* the host stops the machine */
    (void)fprintf(stderr, "%s\n", err.message);
    tcdrain(STDERR_FILENO);
    return reboot(RB_AUTOBOOT); /* QEMU runs with -no-reboot, so this makes it exit */
}
