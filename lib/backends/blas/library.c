#include "lib/backends/blas/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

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

static nh_label symbol_name(const lookup *in, const char *name, const char *ending)
{
    return nh_label_format("%s%s%s", in->spec->prefix.text, name, ending);
}

/* ISO C has no cast from dlsym's result to a function. */
static any_function *find_symbol(const lookup *in, const char *name, const char *ending)
{
    void *address = dlsym(in->handle, symbol_name(in, name, ending).text);
    any_function *function = NULL;
    if (!in->definer || definer_of(address) == in->definer)
        memcpy(&function, &address, sizeof function);
    return function;
}

/* OpenBLAS marks its 64-bit names with "64_" and MKL with "_64"; other builds mark nothing. */
static nh_blas_symbol find_routine(const lookup *in, const char *name)
{
    const nh_spec *spec = in->spec;
    const char *const marks[] = {"64_", "_64", spec->suffix.text};
    for (int i = spec->ilp64 && !*spec->suffix.text ? 0 : 2; i < NH_COUNT(marks); i++) {
        for (int is_fortran = 0; is_fortran <= 1; is_fortran++) {
            const nh_label stem = nh_label_format(is_fortran ? "%s_" : "cblas_%s", name);
            any_function *function = find_symbol(in, stem.text, marks[i]);
            if (function)
                return (nh_blas_symbol){NULL, function, symbol_name(in, stem.text, marks[i]),
                                        is_fortran, spec->ilp64};
        }
    }
    return (nh_blas_symbol){0};
}

static bool find_routines(nh_blas_library *library, const lookup *in)
{
    bool has_any = false;
    for (int i = 0; i < NH_BLAS_ROUTINE_COUNT; i++) {
        library->symbols[i] = find_routine(in, nh_blas_routines[i].name);
        library->symbols[i].routine = &nh_blas_routines[i];
        has_any = has_any || library->symbols[i].function;
    }
    return has_any;
}

static nh_status add_export(nh_backend *backend, const char *kind, const char *routine,
                            nh_error *err)
{
    NH_TRY(NH_GROW(backend->exports, backend->export_count, &backend->arena, err));
    backend->exports[backend->export_count++] = (nh_exported){kind, routine};
    return NH_OK;
}

/* Whether the library has `kind` for any of the type letters. */
static bool has_kind(const lookup *in, const char *letters, const char *kind)
{
    for (; *letters; letters++) {
        if (find_routine(in, nh_label_format("%c%s", *letters, kind).text).function)
            return true;
    }
    return false;
}

static nh_status list_exports(nh_backend *backend, const nh_blas_library *library, const lookup *in,
                              nh_error *err)
{
    static const char *const called[NH_BLAS_KIND_COUNT] = {"gemm", "gemv", "ger",  "trsm", "axpy",
                                                           "scal", "dot",  "nrm2", "asum", "iamax"};
    static const char *const uncalled[] = {
        "symm", "syrk", "syr2k", "trmm", "gemmt", "gbmv", "symv",  "sbmv", "spmv",
        "trmv", "tbmv", "tpmv",  "trsv", "tbsv",  "tpsv", "syr",   "spr",  "syr2",
        "spr2", "copy", "swap",  "rot",  "rotg",  "rotm", "rotmg", "axpby"};
    for (int i = 0; i < NH_BLAS_ROUTINE_COUNT; i++) {
        const nh_blas_routine *routine = &nh_blas_routines[i];
        if (library->symbols[i].function)
            NH_TRY(add_export(backend, called[routine->kind], routine->name, err));
    }
    for (int i = 0; i < NH_COUNT(uncalled); i++) {
        if (has_kind(in, "sd", uncalled[i]))
            NH_TRY(add_export(backend, uncalled[i], NULL, err));
    }
    if (find_routine(in, "sdsdot").function)
        NH_TRY(add_export(backend, "sdsdot", NULL, err));
    for (int kind = 0; kind < NH_BLAS_KIND_COUNT; kind++) {
        if (has_kind(in, "cz", called[kind]))
            return add_export(backend, "complex", NULL, err);
    }
    return NH_OK;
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
    while (!library->symbols[routine].function)
        routine++;
    void *address = NULL;
    memcpy(&address, &library->symbols[routine].function, sizeof address);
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
static nh_status identify(nh_label *version, const nh_blas_library *library, const lookup *in,
                          nh_error *err)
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
    *version = version_of(library, in, config);
    return NH_OK;
}

nh_status nh_blas_load(nh_blas_library *library, nh_backend *backend, nh_error *err)
{
    const nh_spec *spec = &backend->spec;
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
    const bool has_its_own = find_routines(library, &itself);
    if (!has_its_own && !find_routines(library, &anywhere))
        return nh_fail(err, NH_UNAVAILABLE,
                       "%s exports no BLAS routine, such as cblas_sgemm or sgemm_; for other "
                       "names see the options prefix=, suffix= and ilp64",
                       name);
    NH_TRY(list_exports(backend, library, has_its_own ? &itself : &anywhere, err));
    return identify(&backend->version, library, &anywhere, err);
}
