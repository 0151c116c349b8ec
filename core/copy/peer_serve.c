/* The volume's side of the copying. It keeps no record of its own, and does as the host says. */
#include "peer.h"

#include "folder.h"
#include "util/file.h"
#include "util/path.h"
#include "util/text.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/time.h>

enum {
    IN_USE_SECONDS = 1,
    MARK_LIMIT = 256,
};

static struct frame frame;
static struct folder folder = {.root = -1};
static char *tree_name;
/* Unique to this process, since other peers may be filling the same store. */
static char *partial_name;

static void open_tree(const char *name)
{
    ch_error err;
    folder_close(&folder);
    free(tree_name);
    tree_name = ch_copy(name);
    (void)chmod(name, 0755); /* the sandbox may have made it unreadable */
    if ((folder.root = ch_open_below(".", name, O_RDONLY | O_CREAT | O_DIRECTORY, 0755, &err)) < 0)
        fail("%s", err.message);
}

static void write_mark(const char *mark)
{
    ch_error err;
    CH_AUTO char *path = ch_format("%s" MARK_SUFFIX, tree_name);
    CH_AUTO_FD int fd = ch_open_below(".", path, O_WRONLY | O_CREAT | O_TRUNC, 0600, &err);
    if (fd < 0 || ch_write_all(fd, mark, strlen(mark)) < 0)
        fail_errno("cannot write %s", path);
}

static bool send_entry(CH_UNUSED void *data, const char *path, const struct file_facts *facts)
{
    frame_write_entry(stdout, FRAME_ENTRY, 0, facts, path);
    return true;
}

static void send_list(void)
{
    ch_error err;
    CH_AUTO char *path = ch_format("%s" MARK_SUFFIX, tree_name);
    CH_AUTO_STRBUF ch_strbuf mark = {0};
    if (ch_read_below(".", path, MARK_LIMIT, &mark, &err) < 0)
        fail("%s", err.message);
    (void)utimes(path, NULL); /* the store is pruned by the age of its marks */
    frame_write_text(stdout, FRAME_MARK, ch_strbuf_text(&mark));
    struct listing listing = {.visit = send_entry, .unlock = true};
    folder_list(&folder, &listing);
    frame_write(stdout, FRAME_END, listing.left_out, NULL, 0);
}

static void send_file(const char *path)
{
    struct file_facts sent;
    int parent = folder_parent(&folder, path, false);
    const struct outgoing file = {.parent = parent, .name = ch_path_name(path), .path = path};
    if (parent >= 0 && file_send(&file, stdout, &sent))
        return;
    if (parent >= 0 && S_ISREG(facts_at(parent, ch_path_name(path)).mode))
        fail("cannot read %s", path);
    frame_write(stdout, FRAME_END, 0, NULL, 0);
}

/* Called after a change failed; returns false. If the sandbox has put something else at that path,
 * its version stays and the change is skipped. Any other error is fatal. */
static bool skip_or_fail(const char *path)
{
    if (errno != ENOTDIR && errno != ELOOP && errno != EISDIR && errno != ENOTEMPTY &&
        errno != ENOENT && errno != EEXIST)
        fail_errno("cannot change %s", path);
    return false;
}

static bool put_file(int parent, const char *path, const struct file_facts *facts, uint32_t flags)
{
    const char *name = ch_path_name(path);
    if (flags & (PUT_IN_PLACE | PUT_UNUSED_TREE)) {
        file_receive(stdin, parent, name, facts, flags & PUT_IN_PLACE);
        return true;
    }
    file_receive(stdin, parent, partial_name, facts, false);
    if (renameat(parent, partial_name, parent, name) == 0)
        return true;
    skip_or_fail(path);
    (void)unlinkat(parent, partial_name, 0);
    return false;
}

/* Carries out a FRAME_PUT or FRAME_REMOVE, and adds its answer. */
static void change(FILE *answers)
{
    struct file_facts facts = frame_facts(&frame);
    const char *path = frame_path(&frame);
    const char *name = ch_path_name(path);
    uint32_t flags = frame.header.number;
    bool removing = frame.header.type == FRAME_REMOVE;
    int parent = folder_parent(&folder, path, true);
    bool done = parent >= 0 || skip_or_fail(path);
    if (done && (flags & PUT_IF_UNCHANGED))
        done = facts_at(parent, name).ctime == facts.ctime;
    if (removing)
        done = done && (file_remove(parent, name) == 0 || skip_or_fail(path));
    else if (S_ISDIR(facts.mode))
        done = done && (folder_make(parent, name, &facts) == 0 || skip_or_fail(path));
    else if (done)
        done = put_file(parent, path, &facts, flags);
    else
        file_skip(stdin);
    facts = facts_at(parent, name);
    frame_write(answers, FRAME_DONE, !done, &facts, sizeof facts);
}

/* Goes through the frames that were held back until FRAME_FLUSH. */
static void answer(char *held, size_t length)
{
    FILE *in = fmemopen(held, length, "r");
    if (!in)
        fail_errno("cannot read the buffered replies to the host");
    for (uint32_t type; (type = frame_read(in, &frame));) {
        if (type == FRAME_TREE)
            open_tree(frame.bytes);
        else if (type == FRAME_LIST)
            send_list();
        else if (type == FRAME_GET)
            send_file(frame_path(&frame));
        else
            frame_write(stdout, type, frame.header.number, frame.bytes, frame.header.length);
    }
    (void)fclose(in);
    folder_forget_parent(&folder);
    frames_flush(stdout);
}

/* Gives false at the end of the input. */
static bool serve_until_flush(void)
{
    CH_AUTO char *bytes = NULL;
    size_t length = 0;
    FILE *held = open_memstream(&bytes, &length);
    if (!held)
        fail_errno("cannot buffer the replies to the host");
    uint32_t type = 0;
    while (type != FRAME_FLUSH && (type = frame_read(stdin, &frame))) {
        if (type == FRAME_TREE)
            open_tree(frame.bytes);
        if (type == FRAME_PUT || type == FRAME_REMOVE)
            change(held);
        else if (type == FRAME_MARK)
            write_mark(frame.bytes);
        else
            frame_write(held, type, 0, frame.bytes, frame.header.length);
    }
    if (fclose(held) != 0)
        fail_errno("cannot buffer the replies to the host");
    if (type)
        answer(bytes, length);
    return type != 0;
}

static void write_heartbeat(CH_UNUSED int number)
{
    int saved = errno;
    (void)close(open(IN_USE_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    alarm(IN_USE_SECONDS);
    errno = saved;
}

int peer_serve(void)
{
    static char input[1 << 20];
    static char output[FRAME_LIMIT];
    uint64_t random;
    if (getrandom(&random, sizeof random, 0) != sizeof random)
        fail_errno("cannot choose a file name");
    partial_name = ch_format(PARTIAL_FILE "-%" PRIx64, random);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = write_heartbeat, .sa_flags = SA_RESTART},
              NULL);
    write_heartbeat(SIGALRM);
    (void)fcntl(STDIN_FILENO, F_SETPIPE_SZ, (int)sizeof input); /* only for speed */
    (void)setvbuf(stdin, input, _IOFBF, sizeof input);
    (void)setvbuf(stdout, output, _IOFBF, sizeof output);
    (void)putchar(FRAMES_READY);
    frames_flush(stdout);
    while (serve_until_flush())
        continue;
    return 0;
}
