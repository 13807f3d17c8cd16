/* numpy, torch, tensorflow and python:FILE. Python gets a copy of each call's memory, guards and
 * all, and whatever it does there comes back. */
#include "config.h"
#include "lib/backends/environment.h"
#include "lib/backends/python/contracts.h"
#include "lib/backends/python/interpreter.h"
#include "lib/backends/python/request.h"
#include "lib/program/complex.h"

typedef struct {
    nh_interpreter interpreter;
    json_t *greeting; /* holds the texts of the declarations */
    bool has_op[NH_OP_COUNT], has_dtype[NH_DTYPE_COUNT];
} python;

static const char *const host_variables[] = {"NANHOUND_PYTHON",          "OMP_NUM_THREADS",
                                             "NPY_DISABLE_CPU_FEATURES", "ATEN_CPU_CAPABILITY",
                                             "TF_ENABLE_ONEDNN_OPTS",    NULL};
static const char *const gpu_variables[] = {NH_CUDA_VARIABLES, "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
                                            "NANHOUND_PYTHON", NULL};

static const char *text_or_null(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static nh_status declare_kernels(nh_backend *backend, const json_t *greeting, nh_error *err)
{
    NH_JSON_EACH(kernel, greeting, "kernels") {
        const nh_declaration_text text = {
            nh_json_string(kernel, "name"),     nh_json_string(kernel, "formula"),
            nh_json_string(kernel, "operands"), text_or_null(kernel, "dtypes"),
            text_or_null(kernel, "sizes"),      text_or_null(kernel, "layout")};
        NH_TRY(nh_backend_declare(backend, &text, NULL, err));
    }
    return NH_OK;
}

/* Returns how many ops it has. */
static int note_functions(python *self, const char *key, unsigned pairs, const char *only)
{
    int count = 0;
    NH_JSON_EACH(function, self->greeting, key) {
        const char *name = nh_json_string(function, "name");
        for (int op = 0; op < NH_OP_COUNT && (!*only || strcmp(only, name) == 0); op++) {
            if (nh_op_computes(&nh_ops[op]) && nh_op_is_called(&nh_ops[op]) &&
                (nh_ops[op].manner & NH_ON_PAIRS) == pairs && strcmp(nh_ops[op].name, name) == 0) {
                self->has_op[op] = true;
                count++;
            }
        }
    }
    return count;
}

static int note_abilities(python *self, const char *only)
{
    const int count = note_functions(self, "functions", 0, only) +
                      note_functions(self, "complex_functions", NH_ON_PAIRS, only);
    for (int dtype = 0; dtype < NH_DTYPE_COUNT; dtype++)
        self->has_dtype[dtype] =
            nh_json_flag(json_object_get(self->greeting, "dtypes"), nh_dtypes[dtype].name);
    return count;
}

/* The device, and after it the modes that the options select. */
static nh_label gpu_argument(const nh_contract *asked)
{
    return nh_label_format("cuda%s%s", asked->inputs == &nh_tf32 ? ",tf32" : "",
                           asked->splits_in_output ? ",reduced" : "");
}

static nh_status start(nh_backend *backend, python *self, nh_error *err)
{
    const nh_spec *spec = &backend->spec;
    NH_TRY(nh_interpreter_start(
        &self->greeting, &self->interpreter, nh_family_name(spec->family),
        spec->on_gpu ? gpu_argument(&spec->contract).text : spec->library.text, err));
    const json_t *greeting = self->greeting;
    if (text_or_null(greeting, "unavailable"))
        return nh_fail(err, NH_UNAVAILABLE, "%s", nh_json_string(greeting, "unavailable"));
    NH_TRY(declare_kernels(backend, greeting, err));
    if (note_abilities(self, spec->only.text) + backend->declaration_count == 0)
        return nh_fail(err, NH_UNAVAILABLE,
                       "it has no function%s%s that bears an op's name, such as matmul, or is "
                       "declared with @nanhound.kernel",
                       *spec->only.text ? " " : "", spec->only.text);
    backend->version = nh_label_format("%s", nh_json_string(greeting, "version"));
    backend->variables = text_or_null(greeting, "gpu") ? gpu_variables : host_variables;
    backend->is_slow_to_load = true;
    backend->survives_errors = !text_or_null(greeting, "gpu");
    if (text_or_null(greeting, "gpu"))
        backend->hardware = nh_label_format("%s", nh_json_string(greeting, "gpu"));
    if (spec->family == NH_FAMILY_PYTHON)
        return nh_backend_take_contract(backend, text_or_null(greeting, "contract"), err);
    nh_framework_contract(&backend->contract, spec);
    return NH_OK;
}

static void python_close(nh_backend *backend)
{
    python *self = backend->state;
    nh_interpreter_clear(&self->interpreter);
    json_decref(self->greeting);
}

static nh_status python_open(nh_backend *backend, nh_error *err)
{
    python *self = NULL;
    NH_TRY(NH_NEW(self, 1, &backend->arena, err));
    backend->state = self;
    const nh_status status = start(backend, self, err);
    if (status != NH_OK)
        python_close(backend);
    return status;
}

/* A function by an op's name serves every dtype, so it is known by the dtype of the call. */
static const char *python_routine(const nh_backend *backend, const nh_step *step)
{
    const python *self = backend->state;
    const nh_declaration *declaration = nh_backend_declaration_of(backend, step);
    if (declaration)
        return declaration->formula.name;
    for (int k = 0; k < step->operand_count; k++) {
        if (!self->has_dtype[step->operands[k]->dtype])
            return NULL;
    }
    return self->has_op[step->op] && self->has_dtype[step->dtype]
               ? nh_dtypes[nh_outward_dtype(step)].name
               : NULL;
}

static nh_status take_reply(nh_backend *backend, const json_t *reply, nh_error *err)
{
    const char *message = nh_json_string(reply, "message");
    if (nh_json_is(reply, "outcome", "done")) {
        backend->own_promotion = nh_label_format("%s", message);
        return NH_OK;
    }
    const bool has_wrong_shape = nh_json_is(reply, "outcome", "wrong-shape");
    if (has_wrong_shape || nh_json_is(reply, "outcome", "wrong-dtype")) {
        backend->stage.fault = has_wrong_shape ? NH_FAULT_WRONG_SHAPE : NH_FAULT_WRONG_DTYPE;
        backend->stage.detail = nh_label_format("%s", message);
    }
    return nh_fail(err,
                   nh_json_is(reply, "outcome", "declined") ? NH_UNSUPPORTED : NH_BACKEND_FAILED,
                   "%s", message);
}

static const bool calls_cublas[NH_OP_COUNT] = {[NH_OP_MATMUL] = true,
                                               [NH_OP_GEMM] = true,
                                               [NH_OP_ATTENTION] = true,
                                               [NH_OP_SOLVE_TRIANGULAR] = true};

static nh_status python_run(nh_backend *backend, const nh_call *call, nh_error *err)
{
    nh_interpreter *interpreter = &((python *)backend->state)->interpreter;
    const nh_declaration *declaration = nh_backend_declaration_of(backend, call->step);
    if (declaration)
        NH_TRY(nh_declaration_check_values(declaration, call->step, call->operands, err));
    if (backend->spec.on_gpu &&
        (calls_cublas[call->step->op] || (nh_step_op(call->step)->manner & NH_HAS_PRODUCTS)))
        NH_TRY(nh_check_emulation(call->step->dtype, err));
    NH_TRY(nh_interpreter_reserve(interpreter, call->memory_size, err));
    memcpy(interpreter->memory, call->memory, call->memory_size);
    json_t *reply = nh_interpreter_ask(interpreter, nh_python_request(call, declaration));
    memcpy(call->memory, interpreter->memory, call->memory_size);
    const nh_status status = take_reply(backend, reply, err);
    json_decref(reply);
    return status;
}

const nh_driver nh_python_driver = {.version = NH_VERSION,
                                    .open = python_open,
                                    .routine = python_routine,
                                    .run = python_run,
                                    .close = python_close,
                                    .add_leeway = nh_framework_leeway};
