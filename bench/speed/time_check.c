/* Prints the seconds of the fastest call of nh_check: time_check ROUNDS SECONDS FORMULA FILE
 *
 * FILE holds the operands, and the result under the name `got`. The call is repeated at least
 * ROUNDS times and for at least SECONDS. The exit status is that of `nanhound check`. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/files/tensor_file.h"

enum { PASSED, FAILED, REFUSED };

typedef struct {
    const char *formula;
    nh_tensor got;
    nh_named_tensor *operands;
    size_t operand_count;
} check_call;

static nh_status load_tensors(check_call *call, const char *path, nh_arena *arena, nh_error *err)
{
    nh_tensor_file file;
    NH_TRY(nh_tensor_file_open(&file, path, arena, err));
    NH_TRY(NH_NEW(call->operands, file.count, arena, err));
    for (int i = 0; i < file.count; i++) {
        nh_named_tensor loaded = {.name = file.tensors[i].name};
        NH_TRY(nh_stored_tensor_load(&loaded.tensor, &file.tensors[i], arena, err));
        if (strcmp(loaded.name, "got") == 0)
            call->got = loaded.tensor;
        else
            call->operands[call->operand_count++] = loaded;
    }
    return call->got.data ? NH_OK : nh_fail(err, NH_BAD_FILE, "%s has no tensor got", path);
}

static int check(const check_call *call)
{
    nh_judgment *judgment = NULL;
    const nh_status status = nh_check(&judgment, &call->got, 1, call->formula, call->operands,
                                      call->operand_count, NULL, NULL, NULL, NULL);
    const bool passed = nh_judgment_passed(judgment);
    if (!passed)
        fputs(nh_judgment_report(judgment), stderr);
    nh_judgment_free(judgment);
    if (status != NH_OK)
        return REFUSED;
    return passed ? PASSED : FAILED;
}

static int print_best_time(const check_call *call, long rounds, double seconds)
{
    const double deadline = nh_now() + seconds;
    double best = INFINITY;
    for (long round = 0; round < rounds || nh_now() < deadline; round++) {
        const double start = nh_now();
        const int outcome = check(call);
        if (outcome != PASSED)
            return outcome;
        best = fmin(best, nh_now() - start);
    }
    printf("%.9f\n", best);
    return PASSED;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: time_check ROUNDS SECONDS FORMULA FILE\n", stderr);
        return REFUSED;
    }
    nh_arena arena = {.cap = NH_DEFAULT_MEMORY_CAP};
    check_call call = {.formula = argv[3]};
    nh_error err;
    int outcome = REFUSED;
    if (load_tensors(&call, argv[4], &arena, &err) == NH_OK)
        outcome = print_best_time(&call, strtol(argv[1], NULL, 10), strtod(argv[2], NULL));
    else
        fprintf(stderr, "time_check: %s\n", err.message);
    nh_arena_clear(&arena);
    return outcome;
}
