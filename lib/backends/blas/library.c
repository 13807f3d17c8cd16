#include "lib/backends/blas/library.h"

#include <dlfcn.h>
#include <ffi.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

const char *const nh_blas_names[NH_BLAS_ROUTINE_COUNT] = {
    "sgemm", "dgemm", "sgemv", "dgemv", "sdot", "ddot", "saxpy", "daxpy", "sscal", "dscal", "dsdot",
};

typedef void any_function(void);

/* dlsym also searches the libraries that a library needs. */
typedef struct {
    void *handle;
    const nh_spec *spec;
    const struct link_map *definer; /* the one library to search, or NULL for all */
} lookup;

static const struct link_map *definer_of(const void *address)
{
    Dl_info info;
    void *map = NULL;
    return dladdr1(address, &info, &map, RTLD_DL_LINKMAP) ? map : NULL;
}

/* ISO C has no cast from dlsym's result to a function. */
static any_function *find_symbol(const lookup *in, const char *name, const char *ending)
{
    const nh_label symbol = nh_label_format("%s%s%s", in->spec->prefix.text, name, ending);
    void *address = dlsym(in->handle, symbol.text);
    any_function *function = NULL;
    if (!in->definer || definer_of(address) == in->definer)
        memcpy(&function, &address, sizeof function);
    return function;
}

/* OpenBLAS marks its 64-bit names with "64_" and MKL with "_64"; other builds mark nothing. */
static void find_routine(nh_blas_library *library, const lookup *in, int routine)
{
    const nh_spec *spec = in->spec;
    const char *const marks[] = {"64_", "_64", spec->suffix.text};
    const char *name = nh_blas_names[routine];
    for (int i = spec->ilp64 && !*spec->suffix.text ? 0 : 2; i < NH_COUNT(marks); i++) {
        any_function *cblas = find_symbol(in, nh_label_format("cblas_%s", name).text, marks[i]);
        library->symbols[routine] =
            cblas ? cblas : find_symbol(in, nh_label_format("%s_", name).text, marks[i]);
        library->is_fortran[routine] = !cblas;
        if (library->symbols[routine])
            return;
    }
}

static bool find_routines(nh_blas_library *library, const lookup *in)
{
    bool has_any = false;
    for (int routine = 0; routine < NH_BLAS_ROUTINE_COUNT; routine++) {
        find_routine(library, in, routine);
        has_any = has_any || library->symbols[routine];
    }
    return has_any;
}

/* Libraries read these once, as they load. */
static void configure(const nh_spec *spec)
{
    static const char *const thread_variables[] = {"OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS",
                                                   "MKL_NUM_THREADS", "BLIS_NUM_THREADS"};
    for (int i = 0; spec->threads > 0 && i < NH_COUNT(thread_variables); i++)
        setenv(thread_variables[i], nh_label_format("%d", spec->threads).text, 1);
    if (*spec->core.text)
        setenv("OPENBLAS_CORETYPE", spec->core.text, 1);
}

static const char *ask_openblas(const lookup *in, const char *question)
{
    any_function *function = find_symbol(in, question, in->spec->suffix.text);
    if (!function)
        function = find_symbol(in, question, "64_");
    return function ? ((const char *(*)(void))function)() : NULL;
}

/* The link map of the file that holds the library's first routine. */
static const struct link_map *home_of(const nh_blas_library *library)
{
    int routine = 0;
    while (!library->symbols[routine])
        routine++;
    void *address = NULL;
    memcpy(&address, &library->symbols[routine], sizeof address);
    return definer_of(address);
}

/* Links are followed, since a name such as libblas.so.3 may stand for any library. */
static nh_label file_name_of(const struct link_map *map)
{
    char resolved[PATH_MAX];
    const char *path = map && realpath(map->l_name, resolved) ? resolved : "an unknown file";
    const char *slash = strrchr(path, '/');
    return nh_label_format("%s", slash ? slash + 1 : path);
}

/* A library that links OpenBLAS may call it or not, so it does not get its version. */
static nh_label version_of(const nh_blas_library *library, const lookup *in, const char *config)
{
    const struct link_map *home = home_of(library);
    const nh_label file = file_name_of(home);
    if (config && ask_openblas(&(lookup){in->handle, in->spec, home}, "openblas_get_config"))
        return nh_label_format("%s, in %s", config, file.text);
    nh_label version = nh_label_format("a BLAS of unknown version, in %s", file.text);
    if (config)
        nh_label_append(&version, ", which links %s", config);
    return version;
}

/* Judging other code than was asked for, or with the wrong integers, would mislead either way. */
static nh_status identify(nh_blas_library *library, const lookup *in, nh_error *err)
{
    const nh_spec *spec = in->spec;
    const char *core = ask_openblas(in, "openblas_get_corename");
    if (*spec->core.text && (!core || strcasecmp(core, spec->core.text) != 0))
        return nh_fail(err, NH_UNAVAILABLE, "core=%s had no effect: the library runs %s",
                       spec->core.text, core ? core : "no OpenBLAS kernel");
    const char *config = ask_openblas(in, "openblas_get_config");
    if (config && (strstr(config, "USE64BITINT") != NULL) != spec->ilp64)
        return nh_fail(err, NH_UNAVAILABLE, "the library has %s",
                       spec->ilp64 ? "32-bit integers; drop the option ilp64"
                                   : "64-bit integers; add the option ilp64");
    library->version = version_of(library, in, config);
    return NH_OK;
}

nh_status nh_blas_load(nh_blas_library *library, const nh_spec *spec, nh_error *err)
{
    /* dlopen searches the system's folders for a bare name, and never the current one. */
    const char *name = spec->library.text;
    nh_path path;
    NH_TRY(nh_path_format(&path, err, "%s%s",
                          !strchr(name, '/') && access(name, F_OK) == 0 ? "./" : "", name));
    configure(spec);
    void *handle = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return nh_fail(err, NH_UNAVAILABLE, "%s", dlerror());

    /* A library answers for its own routines, not for those of a BLAS that it links. One that has
     * none of its own is only another name for that BLAS. */
    const lookup anywhere = {handle, spec, NULL};
    lookup itself = anywhere;
    dlinfo(handle, RTLD_DI_LINKMAP, (void *)&itself.definer);
    *library = (nh_blas_library){.ilp64 = spec->ilp64};
    if (!find_routines(library, &itself) && !find_routines(library, &anywhere))
        return nh_fail(err, NH_UNAVAILABLE,
                       "%s exports no BLAS routine, such as cblas_sgemm or sgemm_; for other "
                       "names see the options prefix=, suffix= and ilp64",
                       name);
    return identify(library, &anywhere, err);
}

enum { MOST_ARGUMENTS = 16, CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANSPOSE = 111 };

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

static void push_argument(frame *call, const nh_blas_argument *argument, bool ilp64, bool single)
{
    const int32_t narrow = (int32_t)argument->integer;
    switch (argument->kind) {
    case NH_BLAS_ROW_MAJOR:
    case NH_BLAS_COLUMN_MAJOR:
        if (!call->by_reference)
            push(call, &ffi_type_sint32,
                 (slot){.narrow = CBLAS_ROW_MAJOR + (argument->kind == NH_BLAS_COLUMN_MAJOR)});
        break;
    case NH_BLAS_TRANSPOSE:
        push(call, &ffi_type_sint32,
             call->by_reference ? (slot){.letter = narrow ? 'T' : 'N'}
                                : (slot){.narrow = CBLAS_NO_TRANSPOSE + narrow});
        break;
    case NH_BLAS_INTEGER:
        push(call, ilp64 ? &ffi_type_sint64 : &ffi_type_sint32,
             ilp64 ? (slot){.wide = argument->integer} : (slot){.narrow = narrow});
        break;
    case NH_BLAS_REAL:
        push(call, single ? &ffi_type_float : &ffi_type_double,
             single ? (slot){.single = (float)argument->real} : (slot){.real = argument->real});
        break;
    default:
        push(call, &ffi_type_pointer, (slot){.pointer = argument->array});
    }
}

nh_status nh_blas_call(double *result, const nh_blas_library *library, nh_blas_routine routine,
                       const nh_blas_argument *arguments, nh_error *err)
{
    const bool single = nh_blas_names[routine][0] == 's';
    frame call = {.by_reference = library->is_fortran[routine]};
    int letters = 0;
    for (const nh_blas_argument *argument = arguments; argument->kind != NH_BLAS_END; argument++) {
        if (!library->ilp64 && argument->integer != (int32_t)argument->integer)
            return nh_fail(err, NH_UNSUPPORTED, "a size does not fit the library's integers");
        push_argument(&call, argument, library->ilp64, single);
        letters += call.by_reference && argument->kind == NH_BLAS_TRANSPOSE;
    }
    /* Fortran takes the length of each string after all the declared arguments. */
    call.by_reference = false;
    for (; letters > 0; letters--)
        push(&call, &ffi_type_ulong, (slot){.length = 1});

    ffi_type *real_type = single ? &ffi_type_float : &ffi_type_double;
    ffi_cif interface;
    if (ffi_prep_cif(&interface, FFI_DEFAULT_ABI, call.count, result ? real_type : &ffi_type_void,
                     call.types) != FFI_OK)
        return nh_fail(err, NH_UNSUPPORTED, "libffi cannot call %s", nh_blas_names[routine]);
    slot returned = {.wide = 0};
    ffi_call(&interface, library->symbols[routine], &returned, call.addresses);
    if (result)
        *result = single ? returned.single : returned.real;
    return NH_OK;
}
