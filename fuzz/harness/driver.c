/* A main for a harness where the compiler has no libFuzzer. It replays the files that it is given.
 * With none, it runs the harness's mutator blind, each program made from the one before. */
#include <stdlib.h>
#include <sys/stat.h>

#include "fuzz/harness/harness.h"
#include "lib/base/random.h"

static bool replay(const char *path)
{
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    nh_word bytes;
    nh_error err;
    const bool is_read = nh_file_read(&bytes, path, NH_FUZZ_MAX_TEXT, &arena, &err) == NH_OK;
    if (is_read)
        LLVMFuzzerTestOneInput((const uint8_t *)bytes.start, bytes.length);
    else
        fprintf(stderr, "%s\n", err.message);
    nh_arena_clear(&arena);
    return is_read;
}

/* The value of a flag in libFuzzer's form, such as -runs=100. */
static void read_flag(long long *out, const char *argument, const char *flag)
{
    if (strncmp(argument, flag, strlen(flag)) == 0)
        *out = strtoll(argument + strlen(flag), NULL, 10);
}

int main(int argc, char **argv)
{
    static uint8_t data[NH_FUZZ_MAX_TEXT];
    long long runs = -1;
    long long seed = 1;
    LLVMFuzzerInitialize(&argc, &argv);
    for (int i = 1; i < argc; i++) {
        struct stat file;
        read_flag(&runs, argv[i], "-runs=");
        read_flag(&seed, argv[i], "-seed=");
        if (argv[i][0] == '-' || (stat(argv[i], &file) == 0 && S_ISDIR(file.st_mode)))
            continue;
        if (!replay(argv[i]))
            return EXIT_FAILURE;
        runs = 0;
    }
    nh_random random = {(uint64_t)seed};
    for (size_t size = 0; runs != 0; runs -= runs > 0) {
        size = LLVMFuzzerCustomMutator(data, size, sizeof data, (unsigned)nh_random_bits(&random));
        LLVMFuzzerTestOneInput(data, size);
    }
    return EXIT_SUCCESS;
}
