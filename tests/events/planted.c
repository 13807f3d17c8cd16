/* A NaN or an Inf planted in a random program is traced to the planted element from every output
 * that it spoils. What it spoils is found without the chains, by comparing with the unplanted run.
 * NANHOUND_TEST_PROGRAMS sets the number of programs. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/base/random.h"
#include "oracles/events/chain.h"
#include "oracles/events/provenance.h"
#include "oracles/examine.h"
#include "tests/support/support.h"

enum { QUICK_COUNT = 1000, INPUTS = 3, SIDE = 3, MOST_STATEMENTS = 8 };

/* Every tensor is 3 x 3. $ is any earlier one, ! a new one, # an index and ? the dtype. */
/* clang-format off */
static const char *const statements[] = {
    "! = $ + $", "! = $ - $", "! = $ * $", "! = $ / $", "! = -$", "! = abs($)", "! = 1 / $",
    "! = $ * 0", "! = $ ** 2", "! = $ % 2", "! = $ // 2", "! = add($, $, alpha=2)",
    "! = sqrt($)", "! = rsqrt($)", "! = exp($)", "! = log($)", "! = log1p($)", "! = sin($)",
    "! = tanh($)", "! = sigmoid($)", "! = erf($)", "! = relu($)", "! = maximum($, $)",
    "! = minimum($, $)", "! = clamp($, min=-1, max=1)", "! = where($ > 0, $, $)",
    "! = where($ < $, $, 0)", "! = $ * ($ > 0)", "! = cast(cast($, f16), ?)", "! = clone($)",
    "! = $.T", "! = $[::-1]", "! = $[:, ::-1].T", "! = reshape($.T, [9]).reshape([3, 3])",
    "! = clone(expand($[#], [3, 3]))", "! = $ + $[:, #, None]",
    "$[#] = clone($[:, #])", "$[#, #] = 0.5", "$.T[#] += clone($[#])", "$[1:, ::2] *= 2",
    "$[::-1, #] = $[#] * 1", "$[#] /= $[#] + 0",
    "! = $ - sum($, dim=0)", "! = $ * mean($)", "! = $ / norm($, dim=1, keepdim=True)",
    "! = $ + asum($, dim=1)", "! = cumsum($, dim=0)", "! = cumsum($, dim=1)",
    "! = $ + prod($, dim=1)", "! = $ - amax($, dim=1, keepdim=True)", "! = $ * amin($, dim=0)",
    "! = $ * argmax($, dim=0)", "! = $ @ $", "! = gemm($, $, $, alpha=2, beta=-1)",
    "! = gemm($, $, $, beta=0)", "! = outer($[#], $[:, #])",
    "! = softmax($, dim=1)", "! = log_softmax($, dim=0)", "! = $ - logsumexp($, dim=1)",
    "! = $ + var($, dim=0)", "! = gelu($)", "! = silu($)", "! = softplus($)", "! = layer_norm($)",
    "! = rms_norm($)", "! = attention($, $, $)", "! = attention($, $, $, mask=$)",
    "! = attention($, $, $, mask=$ > -1)", "! = solve_triangular($, $, upper=True)",
    "! = fused('f', 'softmax(a @ b, 0) / (a - 1)', a=$, b=$)",
};
/* clang-format on */

/* A case with one ~ in it, where the planted number goes. */
typedef struct {
    char text[4096];
    int length, tensors;
    const char *dtype;
    nh_random *random;
} draft;

static void put(draft *it, const char *pattern)
{
    const int earlier = it->tensors;
    for (const char *at = pattern; *at; at++) {
        nh_label piece = {{*at}};
        if (*at == '!')
            piece = nh_label_format("t%d", it->tensors++);
        else if (*at == '$')
            piece = nh_label_format("t%d", nh_random_one_in(it->random, 2)
                                               ? earlier - 1
                                               : nh_random_between(it->random, 0, earlier - 1));
        else if (*at == '#')
            piece = nh_label_format("%d", nh_random_between(it->random, -SIDE, SIDE - 1));
        else if (*at == '?')
            piece = nh_label_format("%s", it->dtype);
        it->length +=
            snprintf(it->text + it->length, sizeof it->text - (size_t)it->length, "%s", piece.text);
    }
}

/* The planted number is an element of an input, or is written into a tensor on the way. */
static draft draft_program(nh_random *random)
{
    static const char *const dtypes[] = {"f16", "bf16", "f32", "f64"};
    draft it = {.dtype = NH_RANDOM_PICK(random, dtypes), .random = random};
    const int count = nh_random_between(random, 1, MOST_STATEMENTS);
    const int numbers = INPUTS * SIDE * SIDE;
    const int site = nh_random_one_in(random, 3) ? numbers + nh_random_between(random, 0, count - 1)
                                                 : nh_random_between(random, 0, numbers - 1);
    for (int i = 0; i < numbers; i++) {
        put(&it, i % (SIDE * SIDE) ? ", " : "! = tensor([");
        put(&it,
            i == site ? "~" : nh_label_format("%g", nh_random_between(random, -12, 24) / 8.0).text);
        put(&it, (i + 1) % (SIDE * SIDE) ? "" : "], ?).reshape([3, 3])\n");
    }
    for (int i = 0; i < count; i++) {
        put(&it, numbers + i == site ? "$[#, #] = ~\n" : "");
        put(&it, NH_RANDOM_PICK(random, statements));
        put(&it, "\n");
    }
    return it;
}

typedef struct {
    char text[4096 + 16];
    nh_outcome outcome;
} run;

static void run_with(run *out, const draft *program, const char *number)
{
    const char *site = strchr(program->text, '~');
    snprintf(out->text, sizeof out->text, "%.*s%s%s", (int)(site - program->text), program->text,
             number, site + 1);
    NH_MUST(nh_examine(&out->outcome, &nh_test_parse(out->text)->program, &(nh_runner){0},
                       NH_FOR_EVENTS, &nh_test_arena, &nh_test_error));
}

/* Both runs number their elements alike. */
static double value_of(const run *it, int64_t element)
{
    const nh_step *step = nh_program_maker(it->outcome.trace.program, element);
    return nh_tensor_value(&nh_trace_record(&it->outcome.trace, step)->result,
                           element - step->first_element);
}

static bool is_spoilt(const run *planted, const run *plain, int64_t element)
{
    return !isfinite(value_of(planted, element)) && isfinite(value_of(plain, element)) &&
           !nh_trace_is_undefined(&planted->outcome.trace, element);
}

static bool is_on_chain(const nh_events *events, int64_t element, int64_t wanted)
{
    nh_chain chain;
    NH_MUST(
        nh_chain_from(&chain, events, &(nh_snapshot){.first_element = element}, &nh_test_error));
    for (int64_t i = 0; i < chain.count; i++) {
        if (chain.elements[i] == wanted)
            return true;
    }
    return false;
}

static bool is_in_provenance(const nh_events *events, int64_t element, int64_t wanted)
{
    nh_provenance provenance;
    NH_MUST(nh_provenance_of(&provenance, events, element, &nh_test_error));
    for (int64_t i = 0; i < provenance.count; i++) {
        if (provenance.links[i].step->first_element + provenance.links[i].index == wanted)
            return true;
    }
    return false;
}

/* By element: whether an unbroken line of NaNs and Infs leads to it from the seed. This reads only
 * which elements feed which, and nothing of blame. */
static const bool *find_unbroken(const run *it, int64_t seed)
{
    const nh_trace *trace = &it->outcome.trace;
    bool *is_reached = NULL;
    NH_MUST(NH_NEW(is_reached, trace->program->element_count, &nh_test_arena, &nh_test_error));
    is_reached[seed] = true;
    for (int64_t element = seed + 1; element < trace->program->element_count; element++) {
        const nh_step *step = nh_program_maker(trace->program, element);
        if (isfinite(value_of(it, element)) || !nh_op_computes(nh_step_op(step)))
            continue;
        nh_operands in;
        nh_trace_operands(&in, trace, step);
        const nh_feeds feeds = nh_feeds_of(&in, element - step->first_element);
        for (nh_feed_cursor at = {0}; nh_trace_next_feed(&at, trace, &feeds);)
            is_reached[element] |= is_reached[at.element];
    }
    return is_reached;
}

/* The planted number can also vanish into a finite value, which spoils an element later, as when a
 * sum turns negative under a root. A chain follows that only as far as docs/events.md says. */
typedef struct {
    long direct, indirect, untraced;
} tally;

static void check_program(tally *total, const draft *program, const char *number)
{
    run plain;
    run planted;
    run_with(&plain, program, "0.75");
    run_with(&planted, program, number);
    const nh_events *events = &planted.outcome.events;
    const nh_program *steps = planted.outcome.trace.program;
    const bool has_own_specials = plain.outcome.events.has_specials; /* which --why may prefer */
    int64_t seed = 0;
    while (!is_spoilt(&planted, &plain, seed))
        seed++;
    const bool *is_direct = find_unbroken(&planted, seed);
    for (int i = 0; i < steps->count; i++) {
        nh_snapshot output;
        if (!steps->steps[i]->is_output)
            continue;
        NH_MUST(nh_trace_read(&output, &planted.outcome.trace, steps->steps[i], &nh_test_error));
        for (int index = 0; index < SIDE * SIDE; index++) {
            const int64_t element = nh_snapshot_element(&output, index);
            if (!is_spoilt(&planted, &plain, element))
                continue;
            const bool is_traced = is_on_chain(events, element, seed) && events->harms[seed];
            total->direct += is_direct[element];
            total->indirect += !is_direct[element];
            total->untraced += !is_traced;
            if (is_direct[element] &&
                !(is_traced && (has_own_specials || is_in_provenance(events, element, seed))))
                ck_abort_msg("%s[%d, %d] is not traced to the %s in\n%s", steps->steps[i]->name,
                             index / SIDE, index % SIDE, number, planted.text);
        }
    }
}

START_TEST(a_planted_special_is_traced_from_all_that_it_spoils)
{
    static const char *const numbers[] = {"nan", "inf", "-inf"};
    const char *setting = getenv("NANHOUND_TEST_PROGRAMS");
    const long count = setting ? strtol(setting, NULL, 10) : QUICK_COUNT;
    nh_random random = {1};
    tally total = {0};
    for (long turn = 0; turn < count; turn++) {
        const draft program = draft_program(&random);
        check_program(&total, &program, NH_RANDOM_PICK(&random, numbers));
        nh_arena_rewind(&nh_test_arena, (nh_arena_mark){0});
    }
    printf(
        "%ld programs: %ld elements spoilt directly; %ld by way of finite values, %ld untraced\n",
        count, total.direct, total.indirect, total.untraced);
    ck_assert_int_gt(total.direct, count);
    ck_assert_int_lt(total.untraced, total.indirect / 4);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_planted_special_is_traced_from_all_that_it_spoils);
}
