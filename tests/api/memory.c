/* nh_check in a process that may map little more than it has. */
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/api/calls.h"

#define MEBIBYTE ((size_t)1 << 20)
#define MATRICES "a = randn([128, 256], seed=1); b = randn([256, 128], seed=2); "
#define VECTORS "a = randn([3000], f64, seed=1); b = randn([3000], f64, seed=2); "

static const struct {
    const char *formula, *source, *verdict;
} samples[] = {
    {"a @ b", MATRICES "y = a @ b", "ok"},
    {"a @ b", MATRICES "y = a[:, :-1] @ b[:-1]", "violation"},
    {"softmax(a + b.T, -1)", MATRICES "y = softmax(a + b.T, -1)", "ok"},
    {"softmax(a + b.T, -1)", MATRICES "y = softmax(a + b.T, 0)", "violation"},
    {"erf(a) * b", VECTORS "y = erf(a) * b", "ok"},
    {"erf(a)", VECTORS "y = erf(b)", "violation"},
    {"a @ a", MATRICES "y = a", ""},
};

static size_t mapped_bytes(void)
{
    char text[64] = "";
    const int file = open("/proc/self/statm", O_RDONLY);
    if (read(file, text, sizeof text - 1) <= 0)
        abort();
    close(file);
    return strtoull(text, NULL, 10) * (size_t)getpagesize();
}

/* Returns the limit that there was. */
static struct rlimit limit_to(size_t room)
{
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    setrlimit(RLIMIT_AS, &(struct rlimit){mapped_bytes() + room, before.rlim_max});
    return before;
}

static answer ask_within(const call *it, size_t room)
{
    const struct rlimit before = limit_to(room);
    const answer got = ask(it);
    setrlimit(RLIMIT_AS, &before);
    return got;
}

static bool lacked_memory(const answer *got)
{
    return got->status == NH_NO_MEMORY && strstr(got->error.message, "memory") && !got->passed &&
           !got->verdict[0];
}

/* The steps are finest from nothing, and again from the 8 MiB that a call keeps free. */
static size_t more_room(size_t room)
{
    const size_t kept = 8 * MEBIBYTE;
    const size_t least_step = 64 << 10;
    if (room >= kept)
        return room + least_step + (room - kept) / 4;
    return room < 2 * MEBIBYTE ? room + least_step : kept;
}

/* Runs `work` in a child, and copies back the `size` bytes of `out` that it filled. */
static void in_child(void *out, size_t size, void (*work)(void *, const call *, size_t),
                     const call *it, size_t room)
{
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(shared, MAP_FAILED);
    const int finished = 42;
    const pid_t child = fork();
    if (child == 0) {
        work(shared, it, room);
        _exit(finished);
    }
    int ending = 0;
    ck_assert_int_eq(waitpid(child, &ending, 0), child);
    ck_assert_msg(WIFEXITED(ending) && WEXITSTATUS(ending) == finished,
                  "%s with %zu bytes of room: wait status %#x", it->formula, room, ending);
    memcpy(out, shared, size);
    munmap(shared, size);
}

/* What is free on the heap would be room too, so this takes it first. The child soon ends. */
static void ask_with_full_heap(void *out, const call *it, size_t room)
{
    static void *volatile taken;
    const size_t piece = 64;
    const struct rlimit before = limit_to(0);
    for (size_t left = mallinfo2().fordblks / piece; left > 0; left--)
        taken = malloc(piece);
    setrlimit(RLIMIT_AS, &before);
    (void)taken;
    *(answer *)out = ask_within(it, room);
}

/* Each child is new, so it has no stacks or heaps that earlier threads left behind. */
START_TEST(any_limit_gives_the_verdict_or_no_memory)
{
    setenv("NANHOUND_THREADS", "1", 1);
    call it = call_new(samples[_i / 2].formula, samples[_i / 2].source);
    const answer usual = ask(&it);
    ck_assert_str_eq(usual.verdict, samples[_i / 2].verdict);
    setenv("NANHOUND_THREADS", _i % 2 ? "16" : "1", 1);
    int refusals = 0;
    int answers = 0;
    for (size_t room = 0; answers < 4; room = more_room(room)) {
        answer got;
        ck_assert_uint_lt(room, 4096 * MEBIBYTE);
        in_child(&got, sizeof got, ask_with_full_heap, &it, room);
        ck_assert_msg(lacked_memory(&got) || are_same(&got, &usual), "%s with %zu: status %d, %s",
                      it.formula, room, got.status, got.report);
        refusals += lacked_memory(&got);
        answers += !lacked_memory(&got);
    }
    ck_assert_int_gt(refusals, 0);
    call_free(&it);
}
END_TEST

#ifdef NH_SANITIZED
/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*): these names are AddressSanitizer's */
size_t __sanitizer_get_current_allocated_bytes(void);
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1";
}

static size_t held_bytes(void)
{
    return __sanitizer_get_current_allocated_bytes();
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl*) */
#else
/* What is allocated or mapped. glibc counts the blocks in its thread's cache as allocated, so this
 * fills that cache first. */
static size_t held_bytes(void)
{
    for (size_t size = 24; size <= 1032; size += 16) {
        void *volatile blocks[64];
        for (int i = 0; i < NH_COUNT(blocks); i++)
            blocks[i] = malloc(size);
        for (int i = 0; i < NH_COUNT(blocks); i++)
            free(blocks[i]);
    }
    const size_t mapped = mapped_bytes();
    return mapped - mallinfo2().fordblks;
}
#endif

static void sweep(const call *it)
{
    for (size_t room = 0;; room = more_room(room)) {
        malloc_trim(0);
        if (ask_within(it, room).status != NH_NO_MEMORY)
            return;
    }
}

/* The first sweep lets the stack grow, and the C library load what it keeps. */
static void measure_leak(void *out, const call *it, size_t room)
{
    (void)room;
    sweep(it);
    const size_t before = held_bytes();
    sweep(it);
    *(int64_t *)out = (int64_t)held_bytes() - (int64_t)before;
}

START_TEST(running_out_leaks_nothing)
{
    setenv("NANHOUND_THREADS", "1", 1);
    call it = call_new(samples[_i].formula, samples[_i].source);
    int64_t leaked = 0;
    in_child(&leaked, sizeof leaked, measure_leak, &it, 0);
    ck_assert_int_eq(leaked, 0);
    call_free(&it);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, any_limit_gives_the_verdict_or_no_memory, 0, 2 * NH_COUNT(samples));
    NH_ADD_TABLE(tests, running_out_leaks_nothing, samples);
}
