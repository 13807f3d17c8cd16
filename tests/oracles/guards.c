/* The checks that need no arithmetic, each against a test BLAS that commits its fault. */
#include "tests/oracles/rig.h"

#define PRODUCT "y = randn([2, 3]) @ randn([3, 2])"
#define PADDED_C "y = gemm(randn([2, 3]), randn([3, 2]), randn([2, 5])[:, 3:])"
#define PACKED_A "y = randn([4, 6])[::2, ::2] @ randn([3, 2])"
#define STATE "depends-on-earlier-call"

/* clang-format off */
static const struct {
    const char *why, *habits, *program;
    const char *reason, *explanation; /* of the first violation; NULL if there must be none */
} faults[] = {
    {"one past the end",      "overrun",      PRODUCT,  "out-of-bounds", "past the end of c, at element 4 of 4"},
    {"one before the start",  "underrun",     PRODUCT,  "out-of-bounds", "wrote 1 element before c"},
    {"a long row further",    "extra_row",    "y = randn([1, 3]) @ randn([3, 300])", "out-of-bounds", "at element 599 of 300"},
    {"beyond any guard",      "extra_row",    "y = randn([1, 3]) @ randn([3, 9000])", "out-of-bounds", "at element 17999 of 9000"},
    {"a gap scaled in place", "write_gap",    PADDED_C, "out-of-bounds", "between the elements of c"},
    {"padding from b",        "write_gap",    "y = randn([2, 3]) @ randn([3, 5])[:, 3:]", "out-of-bounds", "between the elements of c"},
    {"no gap to write",       "write_gap",    PRODUCT,  NULL, NULL},
    {"ger's padding",         "ger_ignores_lda", "y = outer(randn([2]), randn([6])[::2])", "out-of-bounds", "between the elements of a"},
    {"an operand",            "change_input", PRODUCT,  "changed-input", "operand 1 at element 0"},
    {"an operand's copy",     "change_input", PACKED_A, "changed-input", "memory of a at element 0"},
    {"beta = 0 hides c",      "unwritten",    "y = gemm(ones([2, 3]), ones([3, 2]), full([2, 2], 3.0), beta=0)", "unwritten", ""},
    {"a harmless read",       "read_past",    PRODUCT,  "stray-read", "read past the end of operand 1, at element 6 of 6"},
    {"of a copy",             "read_past",    PACKED_A, "stray-read", "read past the end of a"},
    {"before the start",      "read_before",  PRODUCT,  "stray-read", "read 1 element before operand 1"},
    {"it hides no value",     "read_past,skip_zero", "y = full([1, 3], nan) @ zeros([3, 1])", "skipped-zero", ""},
    {"trsm's other half",     "read_other_half", "y = solve_triangular(ones([2, 2]), ones([2, 1]), upper=True)", "", ""},
    {"a unit diagonal",       "read_unit_diagonal", "y = solve_triangular(ones([2, 2]), ones([2, 2]), upper=True)", "", ""},
    {"ger's alpha",           "ger_ignores_alpha", "y = outer(tensor([1, 2.0]), tensor([3.0]))", "", ""},
    {"ger's addend",          "ger_overwrites", "y = outer(tensor([1, 2.0]), tensor([3.0]))", "", ""},
    {"trsm's alpha",          "trsm_ignores_alpha", "y = solve_triangular(ones([3, 3]), ones([3, 1]), upper=True)", "", ""},
    {"rounding",              "round_up",     PRODUCT,  "changed-mode", "the rounding mode"},
#ifdef __x86_64__
    {"SSE's flush alone",     "set_flush",    PRODUCT,  "changed-mode", "flushed"},
    {"x87's rounding alone",  "x87_round_up", PRODUCT,  "changed-mode", "the rounding mode"},
    {"x87's precision",       "x87_single",   PRODUCT,  "changed-mode", "x87 precision"},
    {"a trap",                "unmask",       PRODUCT,  "changed-mode", "unmasked"},
    {"no emms",               "leave_mmx",    PRODUCT,  "changed-mode", "MMX"},
#endif
    {"a larger call's NaN",   "stale_padding", PRODUCT, STATE, "and nan when the call was repeated"},
    {"no padding to spoil",   "stale_padding", "y = randn([2, 4]) @ randn([4, 2])", NULL, NULL},
    {"a cache by address",    "cached_b",     PRODUCT,  STATE, "and nan when the call was repeated"},
    {"another order is legal", "restless",    "y = randn([7, 40]) @ randn([40, 3])", NULL, NULL},
    {"nor is it the fault",   "restless,skip_zero", "b = randn([40, 3]); b[0, 0] = 0; a = randn([7, 40]); a[0, 0] = inf; y = a @ b", "skipped-zero", ""},
};
/* clang-format on */

static const nh_outcome *examine(const char *habits, const char *program)
{
    return nh_rig_examine(&nh_test_parse(program)->program,
                          nh_rig_open("blas:cblas.so", habits, NULL));
}

START_TEST(each_fault_draws_its_reason)
{
    const nh_outcome *outcome = examine(faults[_i].habits, faults[_i].program);
    ck_assert_msg(outcome->tally[NH_VERDICT_VIOLATION] == (faults[_i].reason != NULL),
                  "%s: %d violations", faults[_i].why, outcome->tally[NH_VERDICT_VIOLATION]);
    if (!faults[_i].reason)
        return;
    const nh_reason *reason = &outcome->findings[0].reason;
    const char *explanation = reason->explanation ? reason->explanation : "";
    ck_assert_msg(strstr(reason->id, faults[_i].reason) &&
                      strstr(explanation, faults[_i].explanation),
                  "%s: %s, %s", faults[_i].why, reason->id, explanation);
}
END_TEST

START_TEST(a_right_library_passes_each_program)
{
    ck_assert_int_eq(examine("", faults[_i].program)->tally[NH_VERDICT_VIOLATION], 0);
}
END_TEST

START_TEST(a_step_that_an_earlier_decoy_spoilt_has_the_same_reason)
{
    const nh_outcome *outcome =
        examine("stale_padding", PRODUCT "; z = ones([2, 3]) @ ones([3, 2])");
    ck_assert_int_eq(outcome->finding_count, 2);
    ck_assert_str_eq(outcome->findings[1].reason.id, STATE);
}
END_TEST

START_TEST(a_repeat_that_differs_legally_is_seen_to_differ)
{
    const nh_outcome *outcome = examine("restless", "y = randn([7, 40]) @ randn([40, 3])");
    ck_assert_ptr_nonnull(outcome->trace.records[2].rerun.result.data);
    ck_assert_int_eq(outcome->finding_count, 0);
}
END_TEST

static const char *any_routine(const nh_backend *backend, const nh_step *step)
{
    (void)backend;
    return nh_step_op(step)->name;
}

static nh_status do_nothing(nh_backend *backend, const nh_call *call, nh_error *err)
{
    (void)backend;
    (void)call;
    (void)err;
    return NH_OK;
}

START_TEST(an_unwritten_result_shows_in_every_dtype)
{
    static const nh_driver idle = {.routine = any_routine, .run = do_nothing};
    const nh_label text = nh_label_format("y = cast(ones([3]), %s)", nh_dtypes[_i].name);
    const nh_outcome *outcome =
        nh_rig_examine(&nh_test_parse(text.text)->program, nh_rig_open("cpu", "", &idle));
    ck_assert_int_eq(outcome->finding_count, 1);
    ck_assert_str_eq(outcome->findings[0].reason.id, "unwritten");
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_unwritten_result_shows_in_every_dtype, 0, NH_DTYPE_COUNT);
    NH_ADD_TABLE(tests, each_fault_draws_its_reason, faults);
    NH_ADD_TABLE(tests, a_right_library_passes_each_program, faults);
    tcase_add_test(tests, a_step_that_an_earlier_decoy_spoilt_has_the_same_reason);
    tcase_add_test(tests, a_repeat_that_differs_legally_is_seen_to_differ);
}
