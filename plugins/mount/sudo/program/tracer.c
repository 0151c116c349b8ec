/* Fakes root with ptrace. A seccomp filter stops the command at the system calls in calls.c, and a
 * separate tracer process handles each stop. */
#include "tracer.h"

#include "calls.h"
#include "util/file.h"
#include "util/socket.h"

#include <elf.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define TRACE_OPTIONS                                                                              \
    (PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |    \
     PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL)
/* With PTRACE_O_TRACESYSGOOD, a stop at the end of a system call is reported as this signal. */
#define CALL_EXIT_SIGNAL (SIGTRAP | 0x80)

enum {
    FILTER_LIMIT = 128 /* room for the BPF instructions of install_filter() */
};

static struct tracee *tracees;

static long trace(int request, pid_t id, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, request, id, address, data);
}

/* ---- Registers ------------------------------------------------------------------------------- */

static long transfer_registers(int request, pid_t id, int set, void *registers, size_t size)
{
    return trace(request, id, (uintptr_t)set, (uintptr_t) & (struct iovec){registers, size});
}

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#define CALL_NUMBER(r) (r).orig_rax
#define CALL_RESULT(r) (r).rax
#define CALL_ARGUMENTS(r) (r).rdi, (r).rsi, (r).rdx, (r).r10, (r).r8, (r).r9
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#define CALL_NUMBER(r) (r).regs[8]
#define CALL_RESULT(r) (r).regs[0]
#define CALL_ARGUMENTS(r)                                                                          \
    (r).regs[0], (r).regs[1], (r).regs[2], (r).regs[3], (r).regs[4], (r).regs[5]
#endif

static void skip_call(pid_t id, struct user_regs_struct *registers, long result)
{
#if defined(__x86_64__)
    registers->orig_rax = (unsigned long long)-1;
#else
    (void)transfer_registers(PTRACE_SETREGSET, id, NT_ARM_SYSTEM_CALL, &(int){-1}, sizeof(int));
#endif
    CALL_RESULT(*registers) = (unsigned long long)result;
    (void)transfer_registers(PTRACE_SETREGSET, id, NT_PRSTATUS, registers, sizeof *registers);
}

/* ---- The tracer ------------------------------------------------------------------------------ */

static struct tracee **find_slot(pid_t id)
{
    struct tracee **slot = &tracees;
    while (*slot && (*slot)->id != id)
        slot = &(*slot)->next;
    return slot;
}

struct tracee *tracee_find(pid_t id)
{
    return *find_slot(id);
}

static struct tracee *find_or_add(pid_t id)
{
    struct tracee **slot = find_slot(id);
    if (!*slot) {
        *slot = ch_alloc(sizeof **slot);
        (*slot)->id = id;
    }
    return *slot;
}

static void forget(pid_t id)
{
    struct tracee **slot = find_slot(id);
    CH_AUTO struct tracee *gone = *slot;
    if (gone)
        *slot = gone->next;
}

static pid_t other_thread_of_event(const struct tracee *tracee)
{
    unsigned long id = 0;
    (void)trace(PTRACE_GETEVENTMSG, tracee->id, 0, (uintptr_t)&id);
    return (pid_t)id;
}

static void adopt_child(const struct tracee *parent)
{
    struct tracee *child = find_or_add(other_thread_of_event(parent));
    child->identity = parent->identity;
    child->known = true;
    if (child->waiting)
        (void)trace(PTRACE_CONT, child->id, 0, 0);
}

/* A thread that executes a program takes the ID of its process. */
static void note_exec(struct tracee *tracee)
{
    pid_t former = other_thread_of_event(tracee);
    if (former != tracee->id)
        forget(former);
    tracee->identity.user.saved = tracee->identity.user.effective;
    tracee->identity.group.saved = tracee->identity.group.effective;
}

/* Handles the start of a system call. Returns true if the tracer must also stop at its end. */
static bool begin_call(struct tracee *tracee)
{
    struct user_regs_struct registers = {0};
    if (transfer_registers(PTRACE_GETREGSET, tracee->id, NT_PRSTATUS, &registers,
                           sizeof registers) < 0)
        return false;
    const uint64_t arguments[] = {CALL_ARGUMENTS(registers)};
    memcpy(tracee->arguments, arguments, sizeof arguments);
    for (const struct call *call = calls; call < calls + call_count; call++) {
        if (call->number != (int)CALL_NUMBER(registers))
            continue;
        tracee->call = call;
        if (call->answer)
            skip_call(tracee->id, &registers, call->answer(tracee));
        if (call->prepare)
            call->prepare(tracee);
        return call->amend;
    }
    return false;
}

static void end_call(struct tracee *tracee)
{
    struct user_regs_struct registers = {0};
    if (transfer_registers(PTRACE_GETREGSET, tracee->id, NT_PRSTATUS, &registers,
                           sizeof registers) == 0 &&
        CALL_RESULT(registers) == 0 && tracee->call && tracee->call->amend)
        tracee->call->amend(tracee);
}

static void handle_stop(struct tracee *tracee, int event, int number)
{
    int request = PTRACE_CONT;
    if (event == PTRACE_EVENT_SECCOMP)
        request = begin_call(tracee) ? PTRACE_SYSCALL : PTRACE_CONT;
    else if (event == PTRACE_EVENT_STOP)
        request = number == SIGTRAP ? PTRACE_CONT : PTRACE_LISTEN; /* stopped, as by Ctrl-Z */
    else if (event == PTRACE_EVENT_EXEC)
        note_exec(tracee);
    else if (event)
        adopt_child(tracee);
    else if (number == CALL_EXIT_SIGNAL)
        end_call(tracee);
    bool is_signal = !event && number != CALL_EXIT_SIGNAL;
    (void)trace(request, tracee->id, 0, is_signal ? (uintptr_t)number : 0);
}

static void serve(pid_t first)
{
    find_or_add(first)->known = true;
    int status;
    for (pid_t id; (id = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            forget(id);
            continue;
        }
        struct tracee *tracee = find_or_add(id);
        tracee->waiting = !tracee->known;
        if (tracee->known)
            handle_stop(tracee, status >> 16 /* PTRACE_EVENT_*, or 0 */, WSTOPSIG(status));
    }
}

/* The tracer outlives the command if that starts a daemon. It must not hold the command's pipes
 * open, or their reader would never see end-of-file. */
static void close_all_descriptors(void)
{
    CH_AUTO_STRVEC ch_strvec names = {0};
    ch_error ignored;
    (void)ch_list_folder("/proc/self/fd", &names, &ignored);
    CH_EACH_STRING (name, ch_strvec_list(&names))
        close((int)strtol(name, NULL, 10));
}

/* Sends the tracer's PID, waits until the command has allowed it with PR_SET_PTRACER, attaches, and
 * sends 0 or the errno. Then it traces until the last process has ended. */
static void run_tracer(pid_t first, int channel)
{
    int message = getpid();
    calls_set_up();
    if (setsid() < 0 || write(channel, &message, sizeof message) < 0 ||
        read(channel, &message, sizeof message) != sizeof message)
        return;
    message = trace(PTRACE_SEIZE, first, 0, TRACE_OPTIONS) < 0 ? errno : 0;
    if (write(channel, &message, sizeof message) < 0)
        return;
    close_all_descriptors();
    serve(first);
}

/* ---- The traced process ---------------------------------------------------------------------- */

/* Forks twice, so that the tracer is not a child of the command, which might wait for all of its
 * children. */
static int start_tracer(ch_error *err)
{
    int ends[2];
    if (ch_socket_pair(SOCK_SEQPACKET, ends, err) < 0)
        return -1;
    CH_AUTO_FD int channel = ends[0];
    pid_t self = getpid();
    pid_t middle = fork();
    if (middle == 0) {
        ch_close(&channel);
        if (fork() == 0)
            run_tracer(self, ends[1]);
        _exit(0);
    }
    ch_close(&ends[1]);
    int tracer = 0;
    int cause = ECHILD;
    if (middle > 0)
        (void)waitpid(middle, NULL, 0);
    if (read(channel, &tracer, sizeof tracer) == sizeof tracer) {
        (void)prctl(PR_SET_PTRACER, (unsigned long)tracer, 0, 0, 0);
        if (write(channel, &tracer, sizeof tracer) < 0 || read(channel, &cause, sizeof cause) < 0)
            cause = errno;
    }
    if (cause)
        return ch_fail(err,
                       "cannot trace the command: %s. This sudo needs ptrace, so it does not work "
                       "under a debugger, or where kernel.yama.ptrace_scope is above 1",
                       strerror(cause));
    return 0;
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define SKIP_UNLESS_EQUAL(value, count) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (value), 0, (count))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, (action))

/* The filter selects the calls that the tracer handles. It is not a security boundary. */
static int install_filter(ch_error *err)
{
    struct sock_filter program[FILTER_LIMIT] = {
        LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 1, 0),
        RETURN(SECCOMP_RET_ALLOW), LOAD(nr)};
    size_t length = 4; /* the instructions above */
    for (const struct call *call = calls; call < calls + call_count; call++) {
        size_t flags =
            offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (size_t)(call->open_flags - 1);
        const struct sock_filter always[] = {SKIP_UNLESS_EQUAL((uint32_t)call->number, 1),
                                             RETURN(SECCOMP_RET_TRACE)};
        const struct sock_filter if_writing[] = {
            SKIP_UNLESS_EQUAL((uint32_t)call->number, 4),
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)flags),
            BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_WRONLY | O_RDWR, 0, 1),
            RETURN(SECCOMP_RET_TRACE), RETURN(SECCOMP_RET_ALLOW)};
        size_t count = call->open_flags ? CH_COUNT(if_writing) : CH_COUNT(always);
        memcpy(program + length, call->open_flags ? if_writing : always, count * sizeof *program);
        length += count;
    }
    /* su and useradd fail if root may not write to the audit log, but not if there is none. */
    const struct sock_filter no_audit[] = {SKIP_UNLESS_EQUAL(SYS_socket, 5),
                                           LOAD(args[0]),
                                           SKIP_UNLESS_EQUAL(AF_NETLINK, 3),
                                           LOAD(args[2]),
                                           SKIP_UNLESS_EQUAL(NETLINK_AUDIT, 1),
                                           RETURN(SECCOMP_RET_ERRNO | EPROTONOSUPPORT),
                                           RETURN(SECCOMP_RET_ALLOW)};
    memcpy(program + length, no_audit, sizeof no_audit);
    const struct sock_fprog filter = {(unsigned short)(length + CH_COUNT(no_audit)), program};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) < 0)
        return ch_fail_errno(err, "cannot install a seccomp filter");
    return 0;
}

int pretend_to_be_root(ch_error *err)
{
    /* Under an outer sudo there is a tracer already. */
    if (syscall(SYS_setfsuid, BECOME_ROOT) == BECOME_ROOT)
        return 0;
    return start_tracer(err) < 0 ? -1 : install_filter(err);
}
