#include "reports/phrases.h"
#include "reports/survey.h"
#include "reports/table.h"
#include "reports/tensors.h"

enum { RANGE_DIGITS = 5, SMALLEST_DIGITS = 3 };

static const char *const casts[] = {"f16", "bf16", "e4m3", "e5m2"};

/* The elements of some class, over all the tensors. */
typedef struct {
    int64_t elements, tensors;
    json_t *first, *file; /* the first tensor that has any, and its file; owned */
} tally;

typedef struct {
    tally overflow, underflow, subnormal;
    tally erased; /* tensors that the cast leaves all zero */
} cast_tally;

typedef struct {
    int64_t tensors, elements, unread;
    int file_count;
    nh_label path; /* of the latest file */
    bool has_floats;
    tally nan, inf, all_zero;
    cast_tally casts[NH_COUNT(casts)];
    nh_table table;
    nh_spool errors;
} summary;

static void count_in(tally *sum, int64_t elements, json_t *file, json_t *tensor)
{
    sum->elements += elements;
    if (elements > 0 && sum->tensors++ == 0) {
        sum->file = json_incref(file);
        sum->first = json_incref(tensor);
    }
}

static const json_t *loss_of(const json_t *tensor, const char *cast)
{
    return json_object_get(json_object_get(tensor, "casts"), cast);
}

static void count_tensor(summary *all, json_t *file, json_t *tensor)
{
    const int64_t elements = nh_json_integer(tensor, "elements");
    all->tensors++;
    all->elements += elements;
    all->has_floats |= json_object_get(tensor, "casts") != NULL;
    count_in(&all->nan, nh_json_integer(tensor, "nan"), file, tensor);
    count_in(&all->inf, nh_json_integer(tensor, "inf"), file, tensor);
    count_in(&all->all_zero, nh_json_flag(tensor, "all_zero") ? elements : 0, file, tensor);
    for (int i = 0; i < NH_COUNT(casts); i++) {
        const json_t *loss = loss_of(tensor, casts[i]);
        const int64_t underflow = nh_json_integer(loss, "underflow");
        const bool is_erased = underflow + nh_json_integer(tensor, "zero") == elements;
        count_in(&all->casts[i].overflow, nh_json_integer(loss, "overflow"), file, tensor);
        count_in(&all->casts[i].underflow, underflow, file, tensor);
        count_in(&all->casts[i].subnormal, nh_json_integer(loss, "subnormal"), file, tensor);
        count_in(&all->casts[i].erased, is_erased ? underflow : 0, file, tensor);
    }
}

/* "weight[0, 3] of a.npz and 2 more tensors"; `element` names a member of the tensor, or is NULL.
 */
static void say_where(const nh_console *console, const summary *all, const tally *sum,
                      const char *element)
{
    const json_t *index =
        element ? json_object_get(json_object_get(sum->first, element), "index") : NULL;
    nh_say(console, NH_PLAIN, "%s", nh_element_phrase(sum->first, index).text);
    if (all->file_count > 1)
        nh_say(console, NH_PLAIN, " of %s", nh_name_phrase(nh_json_string(sum->file, "path")).text);
    if (sum->tensors > 1 && !element)
        nh_say(console, NH_PLAIN, " and %s", nh_counted(sum->tensors - 1, "more tensor").text);
}

static void say_headline(const nh_console *console, const json_t *scan, const summary *all)
{
    const int64_t not_read = (int64_t)json_array_size(json_object_get(scan, "not_read"));
    const nh_label subject = all->file_count > 1 ? nh_counted(all->file_count, "file") : all->path;
    nh_say(console, NH_STRONG, "%s: ", subject.text);
    if (all->nan.elements + all->inf.elements > 0)
        nh_say(console, NH_BAD, "%s NaN and %s Inf",
               all->nan.elements ? nh_grouped(all->nan.elements).text : "no",
               all->inf.elements ? nh_grouped(all->inf.elements).text : "no");
    else if (all->elements == 0)
        nh_say(console, NH_DOUBTFUL, "nothing to check");
    else
        nh_say(console,
               all->unread || not_read || json_array_size(json_object_get(scan, "missing"))
                   ? NH_DOUBTFUL
                   : NH_GOOD,
               "no NaN or Inf");
    nh_say(console, NH_PLAIN, " in %s (%s)", nh_counted(all->tensors, "tensor").text,
           nh_counted(all->elements, "element").text);
    if (all->unread > 0)
        nh_say(console, NH_BAD, "; %s more could not be read", nh_grouped(all->unread).text);
    if (not_read > 0)
        nh_say(console, NH_DOUBTFUL, "; %s not read", nh_counted(not_read, "other file").text);
    nh_say(console, NH_PLAIN, "\n");
}

static void say_non_finite(const nh_console *console, const summary *all, const tally *sum,
                           const char *kind, const char *element)
{
    if (sum->tensors == 0)
        return;
    nh_say(console, NH_PLAIN, "  %s is in %s, first at ", kind,
           nh_counted(sum->tensors, "tensor").text);
    say_where(console, all, sum, element);
    nh_say(console, NH_PLAIN, "\n");
}

static void say_cast(const nh_console *console, const summary *all, int cast)
{
    const cast_tally *loss = &all->casts[cast];
    nh_say(console, NH_PLAIN, "  as %-6s", nh_label_format("%s:", casts[cast]).text);
    if (loss->overflow.elements > 0) {
        nh_say(console, NH_DOUBTFUL, "%s would overflow",
               nh_counted(loss->overflow.elements, "value").text);
        nh_say(console, NH_PLAIN, ", in ");
        say_where(console, all, &loss->overflow, NULL);
    } else {
        nh_say(console, NH_GOOD, "no stored value would overflow");
    }
    if (loss->underflow.elements > 0)
        nh_say(console, NH_PLAIN, "; %s would become 0", nh_grouped(loss->underflow.elements).text);
    if (loss->erased.tensors > 0) {
        nh_say(console, NH_DOUBTFUL, ", which erases ");
        say_where(console, all, &loss->erased, NULL);
    }
    if (loss->subnormal.elements > 0)
        nh_say(console, NH_PLAIN, "; %s would be subnormal",
               nh_grouped(loss->subnormal.elements).text);
    nh_say(console, NH_PLAIN, "\n");
}

static void say_answer(const nh_console *console, const json_t *scan, const summary *all)
{
    say_headline(console, scan, all);
    nh_say_not_read(console, scan);
    say_non_finite(console, all, &all->nan, "NaN", "first_nan");
    say_non_finite(console, all, &all->inf, "Inf", "first_inf");
    if (all->all_zero.tensors > 0) {
        nh_say(console, NH_PLAIN, "  all zero: ");
        say_where(console, all, &all->all_zero, NULL);
        nh_say(console, NH_PLAIN, "\n");
    }
    for (int i = 0; all->has_floats && i < NH_COUNT(casts); i++)
        say_cast(console, all, i);
    if (all->has_floats)
        nh_say(
            console, NH_PLAIN,
            "  that is of these values alone; nanhound.headroom tells of what a model computes\n");
}

/* clang-format off */
static const nh_column columns[] = {
    {"tensor",       false, NH_PLAIN},
    {"type",         false, NH_PLAIN},
    {"NaN",          true,  NH_BAD},
    {"+Inf",         true,  NH_BAD},
    {"-Inf",         true,  NH_BAD},
    {"min",          true,  NH_PLAIN},
    {"max",          true,  NH_PLAIN},
    {"smallest",     true,  NH_PLAIN},
    {"zeros",        true,  NH_PLAIN},
    {"subnormal",    true,  NH_PLAIN},
    {"f16 overflow", true,  NH_DOUBTFUL},
    {"f16 to 0",     true,  NH_PLAIN},
};
/* clang-format on */

static nh_status add_row(nh_table *table, const json_t *tensor, nh_error *err)
{
    const nh_label cells[NH_COUNT(columns)] = {
        nh_name_phrase(nh_json_string(tensor, "name")),
        nh_type_phrase(tensor),
        nh_count_cell(nh_json_integer(tensor, "nan")),
        nh_count_cell(nh_json_integer(tensor, "pos_inf")),
        nh_count_cell(nh_json_integer(tensor, "neg_inf")),
        nh_value_phrase(json_object_get(tensor, "min"), RANGE_DIGITS),
        nh_value_phrase(json_object_get(tensor, "max"), RANGE_DIGITS),
        nh_value_phrase(json_object_get(tensor, "smallest"), SMALLEST_DIGITS),
        nh_json_flag(tensor, "all_zero") ? (nh_label){"all"}
                                         : nh_count_cell(nh_json_integer(tensor, "zero")),
        nh_count_cell(nh_json_integer(tensor, "subnormal")),
        nh_count_cell(nh_json_integer(loss_of(tensor, "f16"), "overflow")),
        nh_count_cell(nh_json_integer(loss_of(tensor, "f16"), "underflow")),
    };
    return nh_table_add(table, cells, json_object_get(tensor, "error") ? "could not be read" : "",
                        err);
}

static nh_status start_file(summary *all, const json_t *file, nh_error *err)
{
    all->path = nh_name_phrase(nh_json_string(file, "path"));
    if (json_object_get(file, "error"))
        all->unread++;
    else if (all->file_count > 1)
        NH_TRY(nh_table_add_title(&all->table, all->path.text, err));
    return nh_keep_unread(&all->errors, file, err);
}

static nh_status add(void *state, json_t *file, json_t *tensor, nh_error *err)
{
    summary *all = state;
    if (!tensor)
        return start_file(all, file, err);
    if (json_object_get(tensor, "error"))
        all->unread++;
    else
        count_tensor(all, file, tensor);
    NH_TRY(add_row(&all->table, tensor, err));
    return nh_keep_unread(&all->errors, tensor, err);
}

static nh_status say(const void *state, const nh_console *console, const nh_console *errors,
                     const json_t *scan, nh_error *err)
{
    const summary *all = state;
    if (all->tensors > 0 || all->unread == 0) {
        say_answer(console, scan, all);
        NH_TRY(nh_table_say(console, &all->table, err));
        if (nh_table_is_long(&all->table)) {
            nh_say(console, NH_PLAIN, "\n");
            say_answer(console, scan, all);
        }
    } else {
        nh_say_not_read(console, scan);
    }
    nh_say_failed_on(console, scan);
    fflush(console->stream);
    return nh_say_unread(*errors, &all->errors, err);
}

static void clear_tally(tally *sum)
{
    json_decref(sum->first);
    json_decref(sum->file);
}

static void release(void *state)
{
    summary *all = state;
    clear_tally(&all->nan);
    clear_tally(&all->inf);
    clear_tally(&all->all_zero);
    for (int i = 0; i < NH_COUNT(casts); i++) {
        clear_tally(&all->casts[i].overflow);
        clear_tally(&all->casts[i].underflow);
        clear_tally(&all->casts[i].subnormal);
        clear_tally(&all->casts[i].erased);
    }
    nh_table_clear(&all->table);
    nh_spool_clear(&all->errors);
}

nh_status nh_scan_digest(nh_digest *out, int file_count, nh_arena *arena, nh_error *err)
{
    summary *all = NULL;
    NH_TRY(NH_NEW(all, 1, arena, err));
    all->file_count = file_count;
    all->table = nh_table_start(columns, NH_COUNT(columns));
    *out = (nh_digest){all, add, say};
    return nh_arena_adopt(arena, all, release, err);
}
