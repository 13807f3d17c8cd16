/* The kernels' teams, trees and index arithmetic, at sizes and in layouts that short campaigns
 * seldom reach. Each step runs twice, with the threads in either order, and is then judged. */
#include <math.h>
#include <sys/mman.h>

#include "lib/backends/kernels/bind.h"
#include "lib/backends/kernels/host.h"
#include "lib/backends/kernels/team.h"
#include "tests/oracles/rig.h"

/* What every GPU gives a block. */
enum { MOST_SHARED_BYTES = 48 << 10 };

static void check_launch(const nh_grid *grid)
{
    ck_assert_int_le(grid->teams_per_block * grid->lanes, NH_MOST_LANES);
    ck_assert_int_le(grid->teams_per_block * nh_cells_per_team(grid),
                     MOST_SHARED_BYTES / sizeof(nh_cell));
    ck_assert_msg(grid->lanes <= 1 || grid->teams_per_block == 1, "a barrier joins two teams");
}

/* The result of an earlier run is wiped, and must come back. */
static void check_same_bits(const nh_call *call, const nh_kernel *other,
                            void (*run)(const nh_kernel *))
{
    const nh_tensor result = nh_array_tensor(&call->result);
    const size_t bytes = nh_tensor_bytes(&result);
    char *first = NULL;
    NH_MUST(NH_NEW(first, (int64_t)bytes + 1, &nh_test_arena, &nh_test_error));
    memcpy(first, other->result, bytes);
    memset(other->result, 0xFF, bytes);
    run(other);
    ck_assert_msg(memcmp(first, other->result, bytes) == 0, "%s gives other bits the second time",
                  nh_step_op(call->step)->name);
}

static nh_status run_both_ways(nh_backend *backend, const nh_call *call, nh_error *err)
{
    (void)err;
    const nh_kernel kernel = nh_kernel_bind(call, call->memory, nh_kernel_math(&backend->contract));
    check_launch(&kernel.grid);
    nh_kernel_run(&kernel);
    check_same_bits(call, &kernel, nh_kernel_run_reversed);
    if (kernel.grid.kept > 2 && kernel.dtype == kernel.working) {
        nh_kernel cramped = kernel; /* as a solve too large for shared memory is */
        cramped.grid.kept = 2;
        check_same_bits(call, &cramped, nh_kernel_run_reversed);
    }
    return NH_OK;
}

static const nh_tensor *checked_result(const char *backend, const char *text)
{
    static nh_driver both_ways;
    both_ways = nh_cpu_driver;
    both_ways.run = run_both_ways;
    const nh_program *program = &nh_test_parse(text)->program;
    const nh_outcome *outcome = nh_rig_examine(program, nh_rig_open(backend, "", &both_ways));
    const int right = outcome->tally[NH_VERDICT_OK] + outcome->tally[NH_VERDICT_DIVERGENCE];
    ck_assert_msg(right > 0 && right == nh_outcome_judged(outcome), "%s: %s", text,
                  outcome->finding_count ? nh_verdict_names[outcome->findings[0].verdict] : "idle");
    ck_assert_int_eq(outcome->tally[NH_VERDICT_SKIPPED], 0);
    return &outcome->trace.records[program->count - 1].result;
}

/* Each runs with x in every dtype that the op takes here. */
static const struct {
    const char *expression;
    bool takes_integers;
} along_rows[] = {
    {"sum(x, dim=1)", true},
    {"sum(x)", true},
    {"cumsum(x, dim=1)", true},
    {"cumsum(x, dim=0)", true},
    {"prod(x[:, :21], dim=1)", true},
    {"amax(x, dim=1)", true},
    {"amin(x, dim=[0, 1])", true},
    {"argmax(x, dim=1)", true},
    {"iamax(x)", true},
    {"x[0, :, 0] @ x[1, :, 1]", true},
    {"gemm(x[:, :, 0], x[0], x[:, 0], alpha=2, beta=3)", true},
    {"mean(x, dim=1)", false},
    {"norm(x, dim=[1, 2])", false},
    {"asum(x, dim=1, keepdim=True)", false},
    {"var(x, dim=1)", false},
    {"var(x, dim=[2, 1], correction=0, keepdim=True)", false},
    {"logsumexp(x, dim=1)", false},
    {"softmax(x, dim=1)", false},
    {"log_softmax(x, dim=-2)", false},
    {"layer_norm(transpose(x, 1, 2))", false},
    {"rms_norm(transpose(x, 1, 2), eps=0.5)", false},
    {"gelu(x[:, :40]); silu(x[:, :40]); softplus(x[:, :40])", false},
};

/* One lane; a few, of which the last has a short share; and all, with several terms for each. */
static const int row_lengths[] = {3, 37, 1030};

START_TEST(a_reduction_is_right_in_any_order_of_threads)
{
    static const char *const dtypes[] = {"f32", "f64", "f16", "bf16", "i8", "i64"};
    for (int d = 0; d < (along_rows[_i].takes_integers ? 6 : 4); d++) {
        const int length = row_lengths[d ? (d + _i) % 2 : 2];
        const nh_label text =
            nh_label_format("x = cast(randn([2, %d, 3], f64) * %d, %s)[:, ::-1, 1:]; %s", length,
                            d < 4 ? 1 : 20, dtypes[d], along_rows[_i].expression);
        checked_result("cpu", text.text);
    }
}
END_TEST

static const struct {
    const char *why, *text;
} shapes[] = {
    {"more rows than blocks", "y = sum(randn([4200, 5]), dim=1)"},
    {"more elements than a block", "y = randn([3, 1]) * randn([100])"},
    {"a stretched operand", "y = softmax(expand(randn([1, 9]), [20, 9]), dim=0)"},
    {"rows of nothing", "x = zeros([3, 0]); sum(x, 1); prod(x, 1); var(x, 1); logsumexp(x, 1)"},
    {"no rows", "x = zeros([0, 9]); softmax(x, 1); cumsum(x, 1); layer_norm(x); amax(x, 1)"},
    {"no dimensions", "x = tensor(2.); softmax(x, 0); cumsum(x, 0); logsumexp(x); prod(x)"},
    {"several tiles of keys", "y = attention(randn([2, 3]), randn([300, 3]), randn([300, 2]))"},
    {"several tiles of columns", "y = attention(randn([2, 3]), randn([5, 3]), randn([5, 300]))"},
    {"batches that broadcast",
     "y = attention(randn([2, 1, 3, 4], f16), randn([3, 4, 9], f16).transpose(1, 2), "
     "randn([1, 9, 5], f16)[:, ::-1], mask=randn([3, 1, 9]), scale=0.25)"},
    {"a bool mask of one axis",
     "y = attention(randn([3, 4]), randn([9, 4]), randn([9, 2]), mask=arange(9) < 5)"},
    {"no keys", "y = attention(randn([3, 4]), zeros([0, 4]), zeros([0, 2]))"},
    {"no depth", "y = attention(zeros([3, 0]), zeros([6, 0]), randn([6, 2]))"},
    {"a lower solve", "y = solve_triangular(rand([21, 21]) + 4, randn([2, 21, 3]), upper=False)"},
    {"an upper solve",
     "y = solve_triangular((rand([2, 21, 21], f16) + 4).transpose(1, 2), randn([21, 1], f16), "
     "upper=True)"},
    {"solves by lone threads",
     "y = solve_triangular(rand([3, 3]) + 4, randn([3, 200]), upper=True)"},
};

START_TEST(a_shape_is_right_in_any_order_of_threads)
{
    checked_result("cpu", shapes[_i].text);
}
END_TEST

static const struct {
    const char *why, *backend, *text;
    double want; /* of the last element */
} values[] = {
    {"a tree keeps what a loop would absorb", "cpu", "x = ones([8]); x[0] = 16777216; y = sum(x)",
     16777220},
    {"so does a scan", "cpu", "x = ones([16]); x[0] = 16777216; y = cumsum(x, 0)", 16777224},
    {"the first of equal terms wins", "cpu", "x = zeros([99]); x[33::32] = 1; y = argmax(x)", 33},
    {"the two zeros tie", "cpu", "x = zeros([99]); x[0] = -0.0; y = argmax(x)", 0},
    {"the first NaN wins", "cpu", "x = full([99], inf); x[50::3] = nan; y = argmax(x)", 50},
    {"the lowest i64 can be picked", "cpu", "y = amax(full([9], -0x1p63, i64))", -0x1p63},
    {"f16 is f32 inside", "cpu", "y = rms_norm(full([9], 60000, f16))", 1},
    {"a solve too", "cpu",
     "y = solve_triangular(tensor([[3, 0], [3, 1]], f16), ones([2, 1], f16), upper=False)", 0},
    {"subnormals are kept", "cpu", "y = tensor(0x1p-126) / 2", 0x1p-127},
    {"ftz flushes a result", "cpu,ftz", "y = tensor(0x1p-126) / 2", 0},
    {"and an operand", "cpu,fastmath", "y = tensor(0x1p-127) * 4", 0},
    {"of a library function too", "cpu,ftz", "y = log(tensor(0x1p-140))", -INFINITY},
    {"and an f32 that becomes f64", "cpu,ftz", "y = cast(tensor(0x1p-127), f64)", 0},
    {"or comes from it", "cpu,ftz", "y = cast(tensor(0x1p-127, f64), f32)", 0},
    {"or is only chosen", "cpu,ftz",
     "y = where(tensor([True]), tensor([0x1p-127]), ones([1], f64))", 0},
    {"but never f64", "cpu,ftz", "y = tensor(0x1p-1022, f64) / 2", 0x1p-1023},
    {"nor the rest within a remainder", "cpu,ftz", "y = tensor(-0x11p-128) % tensor(0x1p-124)",
     0xFp-128},
};

START_TEST(a_kernel_gives_this_value)
{
    const nh_tensor *result = checked_result(values[_i].backend, values[_i].text);
    const nh_number last = nh_tensor_number(result, nh_shape_count(&result->shape) - 1);
    const double got = nh_scalar_real(last.dtype, last.value);
    ck_assert_msg(got == values[_i].want, "%s: got %a", values[_i].why, got);
}
END_TEST

/* Each lane takes its neighbour's cell, with no barrier between that and the neighbour's write. */
static uint64_t race(bool is_reversed)
{
    nh_cell shared[8] = {{1}, {2}, {3}, {4}};
    nh_team team = nh_team_of(&(nh_grid){1, 1, 1, 4, 0}, 0, 0, shared);
    team.is_reversed = is_reversed;
    EACH_LANE(lane, &team)
        team.cells[lane].valuei += team.cells[lane + 1].valuei;
    return team.cells[0].valuei;
}

START_TEST(the_reversed_order_shows_a_race)
{
    ck_assert_uint_ne(race(false), race(true));
}
END_TEST

/* Only the pages that are touched take memory. */
START_TEST(places_have_64_bits)
{
    const int64_t stride = ((int64_t)1 << 32) + 5;
    const size_t size = (size_t)stride + 2;
    uint8_t *far = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ck_assert_ptr_ne(far, MAP_FAILED);
    far[1] = 7;
    far[stride + 1] = 9;
    uint8_t dense[4] = {0};
    const nh_array from = {NH_U8, {{2, {2, 2}}, {-stride, 1}, stride}, far};
    const nh_kernel copy = nh_kernel_copy(dense, &from);
    nh_kernel_run(&copy);
    ck_assert_mem_eq(dense, ((uint8_t[]){0, 9, 0, 7}), sizeof dense);
    munmap(far, size);
}
END_TEST

START_TEST(every_op_has_a_kernel)
{
    for (int op = 0; op < NH_OP_COUNT; op++) {
        if (nh_op_has_kernels(&nh_ops[op]))
            ck_assert_msg(nh_kernel_routine(&(nh_step){.op = (nh_op)op}), "%s", nh_ops[op].name);
    }
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_test(tests, every_op_has_a_kernel);
    NH_ADD_TABLE(tests, a_reduction_is_right_in_any_order_of_threads, along_rows);
    NH_ADD_TABLE(tests, a_shape_is_right_in_any_order_of_threads, shapes);
    NH_ADD_TABLE(tests, a_kernel_gives_this_value, values);
    tcase_add_test(tests, the_reversed_order_shows_a_race);
    tcase_add_test(tests, places_have_64_bits);
}
