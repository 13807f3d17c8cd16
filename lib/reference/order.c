#include "lib/reference/order.h"

#include <math.h>

#include "lib/parallel/bits.h"

#define TOP_BIT ((uint64_t)1 << 63)

enum { LONGEST_INSERTED = 32, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

uint64_t nh_key_of_real(double value)
{
    const uint64_t size = nh_f64_bits(fabs(value));
    return isnan(value) ? UINT64_MAX : value < 0 ? TOP_BIT - size : TOP_BIT + size;
}

uint64_t nh_key_of_number(nh_number number)
{
    if (nh_is_float(number.dtype))
        return nh_key_of_real(number.value.real);
    return (uint64_t)number.value.integer ^ (nh_dtypes[number.dtype].min < 0 ? TOP_BIT : 0);
}

static void sort_by_insertion(nh_keyed *items, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        const nh_keyed item = items[i];
        int64_t place = i;
        for (; place > 0 && items[place - 1].key > item.key; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

static void sort_by_digit(nh_keyed *restrict out, const nh_keyed *items, int64_t count, int shift)
{
    int64_t places[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        places[(items[i].key >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        places[digit] += places[digit - 1];
    for (int64_t i = 0; i < count; i++)
        out[places[(items[i].key >> shift) % DIGITS]++] = items[i];
}

/* Narrow floats and small integers differ in few of a key's bits, and only those are sorted by. */
void nh_sort_by_keys(nh_keyed *items, nh_keyed *spare, int64_t count)
{
    if (count <= LONGEST_INSERTED) {
        sort_by_insertion(items, count);
        return;
    }
    uint64_t differing = 0;
    for (int64_t i = 1; i < count; i++)
        differing |= items[i].key ^ items[0].key;
    nh_keyed *const buffers[] = {items, spare};
    int holder = 0;
    for (; differing; holder = !holder) {
        const int shift = __builtin_ctzll(differing);
        sort_by_digit(buffers[!holder], buffers[holder], count, shift);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
    }
    if (holder)
        memcpy(items, spare, (size_t)count * sizeof *items);
}

static uint64_t key_at(const nh_operands *in, int64_t index)
{
    const uint64_t key = nh_key_of_number(nh_tensor_number(&in->tensors[0], index));
    return in->step->args.descending ? ~key : key;
}

nh_status nh_reference_order(int64_t *out, const nh_operands *in, nh_arena *arena, nh_error *err)
{
    const nh_layout *layout = &in->step->layout;
    const int axis = in->step->access.window.axis;
    const int64_t length = layout->shape.dims[axis];
    const int64_t stride = layout->strides[axis];
    nh_keyed *items = nh_arena_reserve(arena, 2 * length, sizeof *items, err);
    if (!items)
        return NH_NO_MEMORY;
    for (int64_t line = 0; line < nh_step_element_count(in->step) / length; line++) {
        const int64_t first = line / stride * stride * length + line % stride;
        for (int64_t i = 0; i < length; i++)
            items[i] = (nh_keyed){key_at(in, first + i * stride), i};
        nh_sort_by_keys(items, items + length, length);
        for (int64_t i = 0; i < length; i++)
            out[first + i * stride] = items[i].position;
    }
    return NH_OK;
}

static double second_real(const double *x)
{
    return x[1];
}

static nh_flagged second_integer(const int64_t *x)
{
    return (nh_flagged){{.integer = x[1]}, 0};
}

const nh_map nh_map_second = {.real = second_real, .is_ieee = true, .integer = second_integer};
