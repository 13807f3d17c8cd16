#include "oracles/worker/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"

/* Where the child finds its channel and the shared memory. */
enum { CHANNEL_DESCRIPTOR = 3, SHARED_DESCRIPTOR = 4, MOST_ARGUMENTS = 32 };

/* A call of this much work gets twice the timeout; the slowest backend does it in a second or two.
 */
static const double work_per_timeout = 2e7;
static const double most_decoy_seconds = 0.5;

/* A descriptor that the child's fixed ones cannot overwrite while they are being set up. */
static int moved_high(int descriptor)
{
    const int high =
        descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, SHARED_DESCRIPTOR + 1);
    if (descriptor >= 0)
        close(descriptor);
    return high;
}

/* The child's standard output is never ours: what a library prints must not land in our JSON. It
 * has a process group of its own, so that Ctrl-C reaches only the supervisor. */
static int spawn(pid_t *pid, const char *path, const nh_launch *launch, int socket, int shared)
{
    const char *arguments[MOST_ARGUMENTS + 2] = {path};
    for (int i = 0; i < MOST_ARGUMENTS && launch->arguments[i]; i++)
        arguments[i + 1] = launch->arguments[i];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (launch->log)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, launch->log,
                                         O_WRONLY | O_CREAT | O_APPEND, 0666);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, CHANNEL_DESCRIPTOR);
    posix_spawn_file_actions_adddup2(&actions, shared, SHARED_DESCRIPTOR);
    const int failure =
        posix_spawn(pid, path, &actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static nh_status start_with(nh_process *process, const char *path, const nh_launch *launch,
                            int shared, nh_error *err)
{
    if (shared < 0 || ftruncate(shared, (off_t)launch->shared_size) != 0)
        return nh_fail_file(err, "share memory with", path);
    void *memory = mmap(NULL, launch->shared_size, PROT_READ | PROT_WRITE, MAP_SHARED, shared, 0);
    if (memory == MAP_FAILED)
        return nh_fail_file(err, "share memory with", path);
    process->watch = memory;
    process->shared_size = launch->shared_size;

    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return nh_fail_file(err, "connect to", path);
    process->channel = (nh_channel){.socket = moved_high(sockets[0])};
    const int theirs = moved_high(sockets[1]);
    const int failure = spawn(&process->pid, path, launch, theirs, shared);
    close(theirs);
    errno = failure;
    return failure ? nh_fail_file(err, "start", path) : NH_OK;
}

nh_status nh_process_start(nh_process *process, const nh_launch *launch, nh_error *err)
{
    nh_path path;
    *process = (nh_process){.channel.socket = -1};
    NH_TRY(nh_path_of_helper(&path, launch->helper, err));
    const int shared = moved_high(memfd_create("nanhound", MFD_CLOEXEC));
    const nh_status status = start_with(process, path.text, launch, shared, err);
    if (shared >= 0)
        close(shared);
    if (status != NH_OK) {
        process->pid = 0;
        nh_process_clear(process);
    }
    return status;
}

bool nh_process_is_hung(nh_process *process, double timeout)
{
    const uint64_t changes = atomic_load(&process->watch->changes);
    if (changes != process->seen_changes || changes % 2 == 0) {
        process->seen_changes = changes;
        process->call = (nh_stopwatch){0};
        return false;
    }
    if (process->watch->is_decoy) /* whose hang is no finding, and so is not worth the wait */
        timeout = fmin(timeout, most_decoy_seconds);
    return nh_stopwatch_read(&process->call, process->pid) >
           timeout * (1 + process->watch->work / work_per_timeout);
}

/* A fault of the process's own raises none of these. */
static bool is_sent_from_outside(int number)
{
    return number == SIGKILL || number == SIGTERM || number == SIGINT || number == SIGHUP ||
           number == SIGQUIT || number == SIGXCPU || number == SIGUSR1 || number == SIGUSR2;
}

nh_ending nh_process_end(nh_process *process, double patience)
{
    int status = 0;
    bool is_out_of_patience = false;
    const double deadline = nh_now() + patience;
    shutdown(process->channel.socket, SHUT_WR);
    while (waitpid(process->pid, &status, WNOHANG) == 0) {
        is_out_of_patience = nh_now() >= deadline;
        if (is_out_of_patience)
            kill(-process->pid, SIGKILL);
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
    kill(-process->pid, SIGKILL); /* whatever its backend has started */
    process->pid = 0;
    const bool in_call = atomic_load(&process->watch->changes) % 2 == 1;
    return (nh_ending){
        .is_clean = !in_call && WIFEXITED(status) && WEXITSTATUS(status) == 0,
        .step = in_call ? process->watch->step : -1,
        .in_decoy = in_call && process->watch->is_decoy,
        .was_killed =
            !is_out_of_patience && WIFSIGNALED(status) && is_sent_from_outside(WTERMSIG(status)),
        .has_crashed = WIFSIGNALED(status) && !is_sent_from_outside(WTERMSIG(status)),
        .description =
            WIFSIGNALED(status)
                ? nh_label_format("the process ended with signal %d (%s)", WTERMSIG(status),
                                  strsignal(WTERMSIG(status)))
                : nh_label_format("the process exited with status %d", WEXITSTATUS(status)),
    };
}

void nh_process_clear(nh_process *process)
{
    if (process->pid)
        nh_process_end(process, 1);
    if (process->watch) {
        nh_channel_clear(&process->channel);
        munmap(process->watch, process->shared_size);
    }
    *process = (nh_process){0};
}

nh_status nh_process_attach(nh_channel *channel, void **shared, size_t shared_size, nh_error *err)
{
    struct stat memory;
    *shared = MAP_FAILED;
    if (fstat(SHARED_DESCRIPTOR, &memory) == 0 && (size_t)memory.st_size >= shared_size)
        *shared = mmap(NULL, (size_t)memory.st_size, PROT_READ | PROT_WRITE, MAP_SHARED,
                       SHARED_DESCRIPTOR, 0);
    if (*shared == MAP_FAILED)
        return nh_fail(err, NH_UNAVAILABLE, "only the nanhound command starts this program");
    *channel = (nh_channel){.socket = CHANNEL_DESCRIPTOR};
    close(SHARED_DESCRIPTOR);
    fcntl(CHANNEL_DESCRIPTOR, F_SETFD, FD_CLOEXEC);

    /* A hung child must not outlive a killed supervisor, and crashes are routine here. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

    /* A batch system signals every process of a job, and it is the supervisor that ends them. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    struct pollfd supervisor = {.fd = CHANNEL_DESCRIPTOR};
    if (poll(&supervisor, 1, 0) > 0)
        return nh_fail(err, NH_UNAVAILABLE, "the command that started it has ended");
    return NH_OK;
}
