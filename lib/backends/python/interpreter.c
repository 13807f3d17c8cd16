#include "lib/backends/python/interpreter.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/base/clock.h"

enum { POLL_MILLISECONDS = 100, SMALLEST_MEMORY = 1 << 20, CANNOT_RUN = 127 };

/* For Python to write out what it has printed. */
static const double exit_seconds = 0.5;

/* Python dies with its parent, even in the middle of a call. What it prints goes to standard error,
 * and never meets the channel. */
static _Noreturn void become_python(const char *const *arguments, pid_t parent, int socket,
                                    int memory_file)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent && fcntl(socket, F_SETFD, 0) == 0 &&
        fcntl(memory_file, F_SETFD, 0) == 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
        execvp(arguments[0], (char *const *)arguments);
    _exit(CANNOT_RUN);
}

static void await_end(nh_interpreter *interpreter)
{
    const double deadline = nh_now() + exit_seconds;
    while (interpreter->pid && waitpid(interpreter->pid, &interpreter->ending, WNOHANG) == 0) {
        if (nh_now() >= deadline)
            kill(interpreter->pid, SIGKILL);
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
    interpreter->pid = 0;
}

/* A process that Python forked may hold the channel open after Python has ended. */
json_t *nh_interpreter_receive(nh_interpreter *interpreter)
{
    while (interpreter->pid && !interpreter->channel.is_closed) {
        json_t *message = nh_channel_receive(&interpreter->channel, POLL_MILLISECONDS);
        if (message)
            return message;
        if (waitpid(interpreter->pid, &interpreter->ending, WNOHANG) != 0)
            interpreter->pid = 0;
    }
    await_end(interpreter);
    return NULL;
}

static nh_status report_silence(int ending, const char *program, nh_error *err)
{
    if (WIFSIGNALED(ending))
        return nh_fail(err, NH_UNAVAILABLE, "while loading it, %s ended with signal %d (%s)",
                       program, WTERMSIG(ending), strsignal(WTERMSIG(ending)));
    return nh_fail(err, NH_UNAVAILABLE, "%s %s; set NANHOUND_PYTHON to a Python 3.9 or later",
                   program,
                   WEXITSTATUS(ending) == CANNOT_RUN
                       ? "cannot be run"
                       : nh_label_format("exited with status %d", WEXITSTATUS(ending)).text);
}

nh_status nh_interpreter_start(json_t **greeting, nh_interpreter *interpreter, const char *name,
                               const char *argument, nh_error *err)
{
    const char *chosen = getenv("NANHOUND_PYTHON");
    const char *program = chosen && *chosen ? chosen : "python3";
    nh_path script;
    int sockets[2];
    *interpreter = (nh_interpreter){.channel.socket = -1,
                                    .memory_file = memfd_create("nanhound", MFD_CLOEXEC)};
    if (nh_path_of_helper(&script, "_worker/__main__.py", err) != NH_OK)
        return NH_UNAVAILABLE;
    if (interpreter->memory_file < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return nh_fail(err, NH_UNAVAILABLE, "cannot connect to %s: %s", program, strerror(errno));
    interpreter->channel.socket = sockets[0];

    const nh_label socket = nh_label_format("%d", sockets[1]);
    const nh_label memory = nh_label_format("%d", interpreter->memory_file);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0)
        become_python((const char *const[]){program, script.text, socket.text, memory.text, name,
                                            argument, NULL},
                      parent, sockets[1], interpreter->memory_file);
    close(sockets[1]);
    if (child < 0)
        return nh_fail(err, NH_UNAVAILABLE, "cannot start %s: %s", program, strerror(errno));
    interpreter->pid = child;
    *greeting = nh_interpreter_receive(interpreter);
    return *greeting ? NH_OK : report_silence(interpreter->ending, program, err);
}

static void unmap(nh_interpreter *interpreter)
{
    if (interpreter->memory)
        munmap(interpreter->memory, interpreter->capacity);
    interpreter->memory = NULL;
    interpreter->capacity = 0;
}

nh_status nh_interpreter_reserve(nh_interpreter *interpreter, size_t size, nh_error *err)
{
    if (size <= interpreter->capacity)
        return NH_OK;
    const size_t capacity = (size / SMALLEST_MEMORY + 1) * SMALLEST_MEMORY;
    if (ftruncate(interpreter->memory_file, (off_t)capacity) != 0)
        return nh_fail_memory(err);
    char *memory =
        mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, interpreter->memory_file, 0);
    if (memory == MAP_FAILED)
        return nh_fail_memory(err);
    unmap(interpreter);
    interpreter->memory = memory;
    interpreter->capacity = capacity;
    return NH_OK;
}

json_t *nh_interpreter_ask(nh_interpreter *interpreter, json_t *request)
{
    nh_channel_send(&interpreter->channel, request);
    json_t *reply = nh_interpreter_receive(interpreter);
    if (reply)
        return reply;
    if (WIFSIGNALED(interpreter->ending)) {
        signal(WTERMSIG(interpreter->ending), SIG_DFL);
        raise(WTERMSIG(interpreter->ending));
    }
    _exit(WEXITSTATUS(interpreter->ending));
}

void nh_interpreter_clear(nh_interpreter *interpreter)
{
    nh_channel_clear(&interpreter->channel);
    await_end(interpreter);
    unmap(interpreter);
    if (interpreter->memory_file >= 0)
        close(interpreter->memory_file);
}
