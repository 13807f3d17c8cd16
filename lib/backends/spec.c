#include "lib/backends/spec.h"

#include <stdlib.h>
#include <string.h>

const char *const nh_default_backends[NH_DEFAULT_BACKEND_COUNT] = {"cpu", "openblas", "cuda"};

const char *nh_family_name(nh_family family)
{
    static const char *const names[] = {"ref",   "cpu",   "blas",       "cuda",   "model", "plugin",
                                        "numpy", "torch", "tensorflow", "python", "check"};
    return names[family];
}

static bool read_count(int *out, nh_word value, int least)
{
    char *end = NULL;
    const long count = strtol(value.start, &end, 10);
    *out = (int)count;
    return end == value.start + value.length && count >= least && count <= 1000000;
}

static bool read_format(const nh_format **out, nh_word value)
{
    nh_dtype dtype = NH_BOOL;
    if (!nh_dtype_find(&dtype, value) || !nh_is_float(dtype) || nh_is_fp8(dtype))
        return false;
    *out = &nh_dtypes[dtype].format;
    return true;
}

static bool set_accumulator(nh_spec *spec, nh_word value)
{
    return read_format(&spec->contract.accumulator, value);
}

static bool set_inputs(nh_spec *spec, nh_word value)
{
    spec->contract.inputs = &nh_tf32;
    return nh_word_is(value, "tf32") || read_format(&spec->contract.inputs, value);
}

static bool set_ftz(nh_spec *spec, nh_word value)
{
    (void)value;
    return spec->contract.flushes = true;
}

static bool set_fast_math(nh_spec *spec, nh_word value)
{
    return spec->contract.fast_math = set_ftz(spec, value);
}

static bool set_ieee(nh_spec *spec, nh_word value)
{
    (void)value;
    return spec->contract.ieee = true;
}

static bool set_unfused(nh_spec *spec, nh_word value)
{
    (void)value;
    return spec->contract.unfused = true;
}

static bool set_winograd(nh_spec *spec, nh_word value)
{
    (void)value;
    return spec->contract.winograd = true;
}

static bool set_fft(nh_spec *spec, nh_word value)
{
    (void)value;
    return spec->contract.fft = true;
}

static bool set_ulps(nh_spec *spec, nh_word value)
{
    spec->contract.ulps_of_result = true;
    return read_count(&spec->contract.ulps, value, 0);
}

static bool set_only(nh_spec *spec, nh_word value)
{
    spec->only = nh_word_label(value);
    return true;
}

static bool set_core(nh_spec *spec, nh_word value)
{
    spec->core = nh_word_label(value);
    return true;
}

static bool set_threads(nh_spec *spec, nh_word value)
{
    return read_count(&spec->threads, value, 1);
}

static bool set_ilp64(nh_spec *spec, nh_word value)
{
    (void)value;
    return spec->ilp64 = true;
}

static bool set_prefix(nh_spec *spec, nh_word value)
{
    spec->prefix = nh_word_label(value);
    return true;
}

static bool set_suffix(nh_spec *spec, nh_word value)
{
    spec->suffix = nh_word_label(value);
    return true;
}

static bool set_pedantic(nh_spec *spec, nh_word value)
{
    (void)value;
    return spec->contract.pedantic = true;
}

static bool set_reduced_precision(nh_spec *spec, nh_word value)
{
    (void)value;
    return spec->contract.splits_in_output = true;
}

static bool set_fast_accumulation(nh_spec *spec, nh_word value)
{
    (void)value;
    return spec->fast_accumulation = true;
}

/* Sets of families. */
enum {
    BLAS = 1 << NH_FAMILY_BLAS,
    CUDA = 1 << NH_FAMILY_CUDA,
    TORCH = 1 << NH_FAMILY_TORCH,
    DECLARING = 1 << NH_FAMILY_PLUGIN | 1 << NH_FAMILY_PYTHON,
    USERS = DECLARING | 1 << NH_FAMILY_CHECK,
    JUDGED = ~(1 << NH_FAMILY_REF)
};

static const struct {
    const char *name;
    const char *takes; /* NULL for a plain switch */
    int families;
    bool (*set)(nh_spec *spec, nh_word value);
} options[] = {
    {"acc", "f16, bf16, f32 or f64", JUDGED, set_accumulator},
    {"inputs", "tf32, f16, bf16 or f32", JUDGED, set_inputs},
    {"ftz", NULL, JUDGED, set_ftz},
    {"fastmath", NULL, JUDGED, set_fast_math},
    {"ieee", NULL, USERS, set_ieee},
    {"unfused", NULL, JUDGED, set_unfused},
    {"winograd", NULL, JUDGED, set_winograd},
    {"fft", NULL, JUDGED, set_fft},
    {"ulp", "a whole number", JUDGED, set_ulps},
    {"core", "the name of an OpenBLAS kernel", BLAS, set_core},
    {"threads", "a number from 1", BLAS, set_threads},
    {"ilp64", NULL, BLAS, set_ilp64},
    {"prefix", "the text before each symbol", BLAS, set_prefix},
    {"suffix", "the text after each symbol", BLAS, set_suffix},
    {"only", "the name of a kernel", DECLARING, set_only},
    {"pedantic", NULL, CUDA | USERS, set_pedantic},
    {"reduced", NULL, CUDA | TORCH | USERS, set_reduced_precision},
    {"fastaccum", NULL, CUDA, set_fast_accumulation},
};

static nh_status parse_option(nh_spec *spec, nh_word option, nh_error *err)
{
    const char *equals = memchr(option.start, '=', option.length);
    const nh_word name = {option.start, equals ? (size_t)(equals - option.start) : option.length};
    const nh_word value = {equals ? equals + 1 : "", equals ? option.length - name.length - 1 : 0};
    nh_suggestion suggestion = {.wrong = name};
    for (int i = 0; i < NH_COUNT(options); i++) {
        nh_suggestion_offer(&suggestion, options[i].name);
        if (!nh_word_is(name, options[i].name))
            continue;
        if (!(options[i].families & (1 << spec->family)))
            return nh_fail(err, NH_BAD_VALUE, "the backend %s has no option %s",
                           nh_family_name(spec->family), options[i].name);
        if ((options[i].takes ? value.length == 0 : equals != NULL) || !options[i].set(spec, value))
            return nh_fail(err, NH_BAD_VALUE, "the backend option %s takes %s, not '%s'",
                           options[i].name, options[i].takes ? options[i].takes : "no value",
                           nh_word_label(value).text);
        return NH_OK;
    }
    nh_error_set(err, (nh_loc){0}, "unknown backend option '%s'", nh_word_label(name).text);
    nh_suggestion_report(&suggestion, err);
    return NH_BAD_VALUE;
}

static nh_status take_openblas(nh_spec *spec, nh_word argument, nh_error *err)
{
    (void)argument;
    return nh_path_format(&spec->library, err, "libopenblas.so.0"); /* libblas.so.3 could be any */
}

static nh_status take_library(nh_spec *spec, nh_word argument, nh_error *err)
{
    if (argument.length == 0)
        return nh_fail(err, NH_BAD_VALUE,
                       "the backend %s needs a library, as in %s:/path/to/library.so",
                       nh_family_name(spec->family), nh_family_name(spec->family));
    spec->names_library = true;
    return nh_path_format(&spec->library, err, "%.*s", (int)argument.length, argument.start);
}

static nh_status take_file(nh_spec *spec, nh_word argument, nh_error *err)
{
    if (argument.length == 0)
        return nh_fail(err, NH_BAD_VALUE,
                       "the backend python needs a file, as in python:kernels.py");
    return take_library(spec, argument, err);
}

static nh_status take_torch_device(nh_spec *spec, nh_word argument, nh_error *err)
{
    spec->on_gpu = nh_word_is(argument, "cuda");
    if (spec->on_gpu || argument.length == 0 || nh_word_is(argument, "cpu"))
        return NH_OK;
    return nh_fail(err, NH_BAD_VALUE, "the backend torch runs on cpu or cuda, not '%s'",
                   nh_word_label(argument).text);
}

static nh_status take_device(nh_spec *spec, nh_word argument, nh_error *err)
{
    if (argument.length == 0 || read_count(&spec->device, argument, 0))
        return NH_OK;
    return nh_fail(err, NH_BAD_VALUE,
                   "the backend cuda takes a device's number, as in cuda:0, not '%s'",
                   nh_word_label(argument).text);
}

static nh_status take_generation(nh_spec *spec, nh_word argument, nh_error *err)
{
    nh_label known = {""};
    for (int i = 0; i < NH_GENERATION_COUNT; i++) {
        spec->generation = &nh_generations[i];
        if (nh_word_is(argument, spec->generation->name))
            return NH_OK;
        nh_label_append(&known, "%smodel:%s", i ? ", " : "", spec->generation->name);
    }
    return nh_fail(err, NH_BAD_VALUE, "unknown model '%s'\nthe models are %s",
                   nh_word_label(argument).text, known.text);
}

static const struct {
    const char *name;
    nh_family family;
    bool has_argument;
    nh_status (*take)(nh_spec *spec, nh_word argument, nh_error *err); /* may be NULL */
} backends[] = {
    {"ref", NH_FAMILY_REF, false, NULL},
    {"cpu", NH_FAMILY_CPU, false, NULL},
    {"openblas", NH_FAMILY_BLAS, false, take_openblas},
    {"blas", NH_FAMILY_BLAS, true, take_library},
    {"cuda", NH_FAMILY_CUDA, true, take_device},
    {"model", NH_FAMILY_MODEL, true, take_generation},
    {"plugin", NH_FAMILY_PLUGIN, true, take_library},
    {"numpy", NH_FAMILY_NUMPY, false, NULL},
    {"torch", NH_FAMILY_TORCH, true, take_torch_device},
    {"tensorflow", NH_FAMILY_TENSORFLOW, false, NULL},
    {"python", NH_FAMILY_PYTHON, true, take_file},
};

static nh_status parse_name(nh_spec *spec, nh_word name, nh_word argument, nh_error *err)
{
    nh_suggestion suggestion = {.wrong = name};
    for (int i = 0; i < NH_COUNT(backends); i++) {
        nh_suggestion_offer(&suggestion, backends[i].name);
        if (!nh_word_is(name, backends[i].name))
            continue;
        if (argument.length > 0 && !backends[i].has_argument)
            return nh_fail(err, NH_BAD_VALUE, "the backend %s takes nothing after ':'",
                           backends[i].name);
        spec->family = backends[i].family;
        return backends[i].take ? backends[i].take(spec, argument, err) : NH_OK;
    }
    nh_error_set(err, (nh_loc){0}, "unknown backend '%s'", nh_word_label(name).text);
    nh_suggestion_report(&suggestion, err);
    nh_error_append(
        err, "\nthe backends are ref, cpu, openblas, blas:PATH, cuda, model:GPU, numpy, torch, "
             "torch:cuda, tensorflow, python:FILE and plugin:PATH");
    return NH_BAD_VALUE;
}

/* Where options select a mode, it must be one that exists. */
static nh_status check_modes(const nh_spec *spec, nh_error *err)
{
    if (spec->contract.pedantic &&
        (spec->contract.inputs || spec->contract.splits_in_output || spec->fast_accumulation))
        return nh_fail(err, NH_BAD_VALUE,
                       "the backend option pedantic excludes inputs=, reduced and fastaccum");
    if (spec->contract.ieee && spec->contract.fast_math)
        return nh_fail(err, NH_BAD_VALUE, "the backend option ieee excludes fastmath");
    if (spec->family == NH_FAMILY_TORCH && !spec->on_gpu && spec->contract.splits_in_output)
        return nh_fail(err, NH_BAD_VALUE,
                       "the option reduced is for torch:cuda, and not for torch");
    const nh_format *accumulator = spec->contract.accumulator;
    if (spec->family == NH_FAMILY_MODEL && accumulator &&
        accumulator != &nh_dtypes[NH_F16].format && accumulator != &nh_dtypes[NH_F32].format)
        return nh_fail(err, NH_BAD_VALUE, "a model accumulates in f16 or f32, not %s",
                       accumulator->name);
    return NH_OK;
}

nh_status nh_spec_add_options(nh_spec *spec, const char *text, nh_error *err)
{
    for (bool has_more = *text != '\0'; has_more; text++) {
        const nh_word option = {text, strcspn(text, ",")};
        NH_TRY(parse_option(spec, option, err));
        text += option.length;
        has_more = *text == ',';
    }
    return check_modes(spec, err);
}

nh_status nh_spec_parse(nh_spec *out, const char *text, nh_error *err)
{
    *out = (nh_spec){0};
    const nh_word name = {text, strcspn(text, ":,")};
    const char *rest = text + name.length;
    nh_word argument = {rest, 0};
    if (*rest == ':') {
        /* A comma in a folder's name starts no option. */
        const char *slash = strrchr(rest, '/');
        argument.start = rest + 1;
        rest = slash ? slash : rest;
        rest += strcspn(rest, ",");
        argument.length = (size_t)(rest - argument.start);
    }
    NH_TRY(parse_name(out, name, argument, err));
    if (strcmp(rest, ",") == 0)
        return parse_option(out, nh_word_of(""), err);
    out->options = nh_label_format("%s", rest + (*rest == ','));
    return nh_spec_add_options(out, rest + (*rest == ','), err);
}
