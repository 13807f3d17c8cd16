/* When a job is due for renewal. The memory is real, and the clock is the test's. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuzz/harness/footprint.h"
#include "fuzz/harness/resident.h"
#include "tests/support/support.h"

enum { MIB = 1 << 20, OLD = 3000 /* looks */ };

static nh_footprint footprint;

static void *take(size_t mib)
{
    void *memory =
        mmap(NULL, mib * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(memory, MAP_FAILED);
    return memset(memory, 1, mib * MIB);
}

static bool is_due_within(int looks)
{
    while (looks-- > 0) {
        if (nh_footprint_tend(&footprint, footprint.last_look + 1))
            return true;
    }
    return false;
}

static void live_for(int looks)
{
    footprint = (nh_footprint){0};
    ck_assert(!is_due_within(looks));
}

static const struct {
    const char *why;
    int age;
    int growths[3]; /* in MiB; only the last may make it due */
    bool is_due;
} lives[] = {
    {"a little growth", OLD, {20, 20, 20}, false},
    {"buffers that fill over time", OLD, {30, 30, 30}, true},
    {"a work buffer at an early call", 10, {1, 1, 200}, false},
    {"one for each precision", 10, {1, 100, 100}, false},
    {"a fast leak", 10, {100, 100, 150}, true},
};

START_TEST(growth_that_goes_on_makes_it_due)
{
    live_for(lives[_i].age);
    for (int i = 0; i < NH_COUNT(lives[_i].growths); i++) {
        take(lives[_i].growths[i]);
        ck_assert_msg(is_due_within(10) == (i == 2 && lives[_i].is_due), "%s", lives[_i].why);
    }
}
END_TEST

START_TEST(the_arrays_of_one_large_call_do_not)
{
    live_for(OLD);
    void *arrays = take(100);
    ck_assert(!is_due_within(2));
    munmap(arrays, 100 * (size_t)MIB);
    ck_assert(!is_due_within(10));
}
END_TEST

#ifndef NH_SANITIZED /* whose heap is not the C library's */
START_TEST(free_heap_below_a_lasting_block_is_given_back)
{
    enum { BLOCK_SIZE = 64 << 10, BLOCKS = 1600 };
    static void *volatile blocks[BLOCKS];
    live_for(OLD);
    const int64_t before = nh_resident_bytes();
    for (int i = 0; i < BLOCKS; i++) {
        ck_assert_ptr_nonnull(blocks[i] = malloc(BLOCK_SIZE));
        memset(blocks[i], 1, BLOCK_SIZE);
    }
    for (int i = 0; i < BLOCKS - 1; i++)
        free(blocks[i]);
    ck_assert_int_gt(nh_resident_bytes() - before, 90 * MIB);
    ck_assert(!is_due_within(10));
    ck_assert_int_lt(nh_resident_bytes() - before, 10 * MIB);
}
END_TEST
#endif

/* As Python is behind a script that starts it. It lives until the other end of `socket` closes. */
static _Noreturn void grow_in_a_grandchild(int socket)
{
    char byte = 0;
    if (fork() > 0)
        _exit(wait(NULL) < 0);
    take(100);
    _exit(write(socket, &byte, 1) != 1 || read(socket, &byte, 1) != 0);
}

START_TEST(a_grandchild_counts)
{
    int sockets[2];
    char byte = 0;
    live_for(OLD);
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
    if (fork() == 0) {
        close(sockets[0]);
        grow_in_a_grandchild(sockets[1]);
    }
    ck_assert_int_eq(read(sockets[0], &byte, 1), 1);
    const bool is_due = is_due_within(10);
    close(sockets[0]);
    wait(NULL);
    ck_assert(is_due);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, growth_that_goes_on_makes_it_due, lives);
    tcase_add_test(tests, the_arrays_of_one_large_call_do_not);
#ifndef NH_SANITIZED
    tcase_add_test(tests, free_heap_below_a_lasting_block_is_given_back);
#endif
    tcase_add_test(tests, a_grandchild_counts);
}
