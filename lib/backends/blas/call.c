/* Calls a symbol through libffi, in the convention of cblas or of Fortran. */
#include <ffi.h>

#include "lib/backends/blas/library.h"

enum { MOST_ARGUMENTS = 16 };

typedef union {
    char letter;
    int32_t narrow;
    int64_t wide;
    size_t length;
    float single;
    double real;
    void *pointer;
} slot;

/* A call being put together for libffi. */
typedef struct {
    bool by_reference;
    unsigned count;
    ffi_type *types[MOST_ARGUMENTS];
    void *addresses[MOST_ARGUMENTS];
    slot values[MOST_ARGUMENTS];
    void *references[MOST_ARGUMENTS];
} frame;

static void push(frame *call, ffi_type *type, slot value)
{
    const unsigned i = call->count++;
    const bool referenced = call->by_reference && type != &ffi_type_pointer;
    call->values[i] = value;
    call->references[i] = &call->values[i];
    call->types[i] = referenced ? &ffi_type_pointer : type;
    call->addresses[i] = referenced ? (void *)&call->references[i] : &call->values[i];
}

static ffi_type *type_of(nh_dtype dtype, bool ilp64)
{
    if (dtype == NH_I64)
        return ilp64 ? &ffi_type_sint64 : &ffi_type_sint32;
    return dtype == NH_F32 ? &ffi_type_float : &ffi_type_double;
}

static void push_argument(frame *call, const nh_blas_symbol *symbol,
                          const nh_blas_argument *argument)
{
    const nh_dtype real = symbol->routine->result;
    switch (argument->kind) {
    case NH_BLAS_OPTION:
        if (!symbol->is_fortran)
            push(call, &ffi_type_sint32, (slot){.narrow = argument->option->code});
        else if (argument->option->letter)
            push(call, &ffi_type_schar, (slot){.letter = argument->option->letter});
        break;
    case NH_BLAS_INTEGER:
        push(call, type_of(NH_I64, symbol->ilp64),
             symbol->ilp64 ? (slot){.wide = argument->integer}
                           : (slot){.narrow = (int32_t)argument->integer});
        break;
    case NH_BLAS_REAL:
        push(call, type_of(real, false),
             real == NH_F32 ? (slot){.single = (float)argument->real}
                            : (slot){.real = argument->real});
        break;
    default:
        push(call, &ffi_type_pointer, (slot){.pointer = nh_matrix_lowest(argument->array)});
    }
}

/* cblas's index is a size_t in some libraries and an integer in others. Its low half serves both.
 */
static nh_scalar value_of(const slot *returned, const nh_blas_symbol *symbol)
{
    if (symbol->routine->result == NH_I64)
        return (nh_scalar){.integer = (int64_t)((uint64_t)returned->wide - symbol->is_fortran)};
    return (nh_scalar){symbol->routine->result == NH_F32 ? returned->single : returned->real};
}

int nh_blas_string_count(const nh_blas_symbol *symbol, const nh_blas_argument *arguments)
{
    int count = 0;
    for (; symbol->is_fortran && arguments->kind != NH_BLAS_END; arguments++)
        count += arguments->kind == NH_BLAS_OPTION && arguments->option->letter;
    return count;
}

nh_status nh_blas_call(nh_scalar *returned, const nh_blas_symbol *symbol,
                       const nh_blas_argument *arguments, nh_error *err)
{
    frame call = {.by_reference = symbol->is_fortran};
    for (const nh_blas_argument *argument = arguments; argument->kind != NH_BLAS_END; argument++) {
        if (argument->kind == NH_BLAS_INTEGER && !symbol->ilp64 &&
            argument->integer != (int32_t)argument->integer)
            return nh_fail(err, NH_UNSUPPORTED, "a size does not fit the library's integers");
        push_argument(&call, symbol, argument);
    }
    call.by_reference = false;
    for (int i = nh_blas_string_count(symbol, arguments); i > 0; i--)
        push(&call, &ffi_type_ulong, (slot){.length = 1});

    const nh_blas_routine *routine = symbol->routine;
    ffi_type *type =
        nh_blas_returns(routine) ? type_of(routine->result, symbol->ilp64) : &ffi_type_void;
    ffi_cif interface;
    if (ffi_prep_cif(&interface, FFI_DEFAULT_ABI, call.count, type, call.types) != FFI_OK)
        return nh_fail(err, NH_UNSUPPORTED, "libffi cannot call %s", routine->name);
    slot value = {.wide = 0};
    ffi_call(&interface, symbol->function, &value, call.addresses);
    *returned = value_of(&value, symbol);
    return NH_OK;
}
