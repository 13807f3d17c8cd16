#include "lib/files/window.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* A multiple of the largest pieces in which a system caches a file, which it then maps whole. */
enum { ALIGNMENT = 2 << 20, USUAL_LENGTH = 4 * ALIGNMENT, STAT_BLOCK = 512 };

struct nh_window {
    const nh_bytes *bytes;
    char *address; /* NULL while nothing is mapped */
    int64_t start, end;
    int64_t shown_end;
    bool is_refused;
    volatile sig_atomic_t has_faulted;
    nh_window *older;
};

static nh_window *volatile newest;
static struct sigaction before_windows;

/* The access is repeated on return: on zeros if it was in a window, and otherwise to meet whatever
 * handled the signal before. */
static void on_bus_error(int signal, siginfo_t *info, void *context)
{
    (void)context;
    for (nh_window *window = newest; window; window = window->older) {
        const size_t length = (size_t)(window->end - window->start);
        if ((uintptr_t)info->si_addr - (uintptr_t)window->address < length &&
            mmap(window->address, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
                 0) != MAP_FAILED) {
            window->has_faulted = true;
            return;
        }
    }
    sigaction(signal, &before_windows, NULL);
}

static void unmap(nh_window *window)
{
    if (window->address)
        munmap(window->address, (size_t)(window->end - window->start));
    window->address = NULL;
    window->start = window->end = 0;
}

static void close_window(void *resource)
{
    nh_window *volatile *link = &newest;
    while (*link != resource)
        link = &(*link)->older;
    unmap(*link);
    *link = (*link)->older;
    if (!newest)
        sigaction(SIGBUS, &before_windows, NULL);
}

/* A file system that lives in memory would fill a hole in order to map it. */
static bool has_holes(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) != 0 || status.st_blocks * STAT_BLOCK < status.st_size;
}

nh_status nh_window_open(nh_window **out, const nh_bytes *bytes, nh_arena *arena, nh_error *err)
{
    NH_TRY(NH_NEW(*out, 1, arena, err));
    **out = (nh_window){bytes, .is_refused = has_holes(bytes->descriptor), .older = newest};
    if (!newest)
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
                  &before_windows);
    newest = *out;
    return nh_arena_adopt(arena, *out, close_window, err);
}

/* The rest of the page in which a file ends reads as zeros without a signal. */
nh_status nh_window_check(const nh_window *window, nh_error *err)
{
    if (!window->has_faulted && lseek(window->bytes->descriptor, 0, SEEK_END) >= window->shown_end)
        return NH_OK;
    return nh_fail_in(err, NH_BAD_FILE, window->bytes,
                      "truncated, or unreadable, before byte %" PRId64, window->shown_end);
}

static void move_to(nh_window *window, int64_t offset, int64_t length)
{
    const int64_t start = offset / ALIGNMENT * ALIGNMENT;
    const int64_t end =
        offset + length > start + USUAL_LENGTH ? offset + length : start + USUAL_LENGTH;
    unmap(window);
    void *address =
        mmap(NULL, (size_t)(end - start), PROT_READ, MAP_SHARED, window->bytes->descriptor, start);
    window->is_refused = address == MAP_FAILED;
    if (window->is_refused)
        return;
    window->address = address;
    window->start = start;
    window->end = end;
    madvise(address, (size_t)(end - start), MADV_SEQUENTIAL);
}

nh_status nh_window_show(const void **out, nh_window *window, int64_t offset, int64_t length,
                         nh_error *err)
{
    if (!window->is_refused && (offset < window->start || offset + length > window->end)) {
        NH_TRY(nh_window_check(window, err));
        move_to(window, offset, length);
    }
    *out = window->is_refused ? NULL : window->address + (offset - window->start);
    window->shown_end = *out ? offset + length : window->shown_end;
    return NH_OK;
}
