/* plugin:PATH, the user's own library of declared kernels. */
#include <dlfcn.h>

#include "config.h"
#include "lib/backends/backend.h"
#include "nanhound_plugin.h"

typedef const nh_plugin *entry_point(void);

static nh_status load(const nh_plugin **out, const char *name, nh_error *err)
{
    nh_path path; /* dlopen searches the system's folders for a bare name */
    NH_TRY(nh_path_format(&path, err, "%s%s", strchr(name, '/') ? "" : "./", name));
    void *library = dlopen(path.text, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return nh_fail(err, NH_UNAVAILABLE, "%s; a plugin is built with cc -shared -fPIC",
                       dlerror());
    void *symbol = dlsym(library, "nanhound_plugin");
    if (!symbol)
        return nh_fail(err, NH_UNAVAILABLE,
                       "%s does not export nanhound_plugin; include nanhound_plugin.h where you "
                       "define it",
                       name);
    entry_point *entry = NULL;
    memcpy(&entry, &symbol, sizeof symbol);
    *out = entry();
    if (!*out)
        return nh_fail(err, NH_UNAVAILABLE,
                       "nanhound_plugin returned NULL; return a plugin, with the reason in its "
                       "member unavailable");
    if ((*out)->version != NH_PLUGIN_VERSION)
        return nh_fail(err, NH_UNAVAILABLE,
                       "%s is a plugin of version %u, and nanhound %s loads version %d; set its "
                       "version to NH_PLUGIN_VERSION and build it with this nanhound_plugin.h",
                       name, (*out)->version, NH_VERSION, NH_PLUGIN_VERSION);
    return (*out)->unavailable ? nh_fail(err, NH_UNAVAILABLE, "%s", (*out)->unavailable) : NH_OK;
}

static nh_status declare(nh_backend *backend, const nh_plugin_kernel *kernel, nh_error *err)
{
    const nh_declaration_text text = {kernel->name ? kernel->name : "",
                                      kernel->formula,
                                      kernel->operands,
                                      kernel->dtypes,
                                      kernel->sizes,
                                      kernel->layout};
    const nh_plugin_device *device = kernel->device;
    if (!kernel->run ||
        (device && !(device->allocate && device->upload && device->download && device->release)))
        return nh_fail(err, NH_UNAVAILABLE, "the kernel '%s' lacks %s", text.name,
                       kernel->run ? "a function of its device" : "its function run");
    backend->is_slow_to_load |= device && device->device_type != NH_PLUGIN_CPU;
    return nh_backend_declare(backend, &text, kernel, err);
}

static nh_status plugin_open(nh_backend *backend, nh_error *err)
{
    const nh_plugin *plugin = NULL;
    NH_TRY(load(&plugin, backend->spec.library.text, err));
    for (size_t i = 0; plugin->kernels && i < plugin->kernel_count; i++)
        NH_TRY(declare(backend, &plugin->kernels[i], err));
    if (backend->declaration_count == 0)
        return nh_fail(err, NH_UNAVAILABLE, "the plugin declares no kernel%s%s",
                       *backend->spec.only.text ? " named " : "", backend->spec.only.text);
    backend->version =
        nh_label_format("%s", plugin->description ? plugin->description : "a plugin");
    return nh_backend_take_contract(backend, plugin->contract, err);
}

static const char *plugin_routine(const nh_backend *backend, const nh_step *step)
{
    const nh_declaration *declaration = nh_backend_declaration_of(backend, step);
    return declaration ? declaration->formula.name : NULL;
}

/* `memory` is where the call's own lies for the kernel. A number is an f64, and stays on the host.
 */
static nh_plugin_tensor as_tensor(nh_array *array, const nh_call *call, char *memory,
                                  const nh_plugin_device *device)
{
    static const uint8_t codes[NH_DTYPE_COUNT] = {
        [NH_BOOL] = NH_PLUGIN_BOOL,         [NH_U8] = NH_PLUGIN_UINT,
        [NH_E4M3] = NH_PLUGIN_E4M3,         [NH_E5M2] = NH_PLUGIN_E5M2,
        [NH_F16] = NH_PLUGIN_FLOAT,         [NH_BF16] = NH_PLUGIN_BFLOAT,
        [NH_F32] = NH_PLUGIN_FLOAT,         [NH_F64] = NH_PLUGIN_FLOAT,
        [NH_U16] = NH_PLUGIN_UINT,          [NH_U32] = NH_PLUGIN_UINT,
        [NH_U64] = NH_PLUGIN_UINT,          [NH_E4M3FNUZ] = NH_PLUGIN_E4M3FNUZ,
        [NH_E5M2FNUZ] = NH_PLUGIN_E5M2FNUZ, [NH_E8M0] = NH_PLUGIN_E8M0,
        [NH_E2M1] = NH_PLUGIN_E2M1,
    };
    char *origin = nh_array_origin(array);
    return (nh_plugin_tensor){
        .data = memory ? memory + (origin - call->memory) : origin,
        .device = {device ? device->device_type : NH_PLUGIN_CPU, device ? device->device_id : 0},
        .ndim = array->layout.shape.rank,
        .dtype = {codes[array->dtype], (uint8_t)(8 * nh_dtypes[array->dtype].size), 1},
        .shape = array->layout.shape.dims,
        .strides = array->layout.strides,
    };
}

static nh_status call_kernel(const nh_declaration *declaration, const nh_call *call, char *memory,
                             nh_error *err)
{
    const nh_plugin_kernel *kernel = declaration->kernel;
    nh_array
        arrays[NH_MAX_OPERANDS]; /* copies, so that the kernel cannot change the call's shapes */
    double numbers[NH_MAX_OPERANDS];
    nh_plugin_tensor operands[NH_MAX_OPERANDS];
    nh_array result = call->result;
    nh_label message = {"it gave no reason"};
    for (int k = 0; k < declaration->operand_count; k++) {
        const int place = nh_declaration_place(declaration, call->step, k);
        arrays[k] = call->operands[place];
        if (declaration->operands[k].is_number) {
            const nh_number number = call->step->operands[place]->args.number;
            numbers[k] = nh_scalar_real(number.dtype, number.value);
            arrays[k] = (nh_array){.dtype = NH_F64, .data = &numbers[k]};
            operands[k] = as_tensor(&arrays[k], call, NULL, NULL);
        } else {
            operands[k] = as_tensor(&arrays[k], call, memory, kernel->device);
        }
    }
    const nh_plugin_status status = kernel->run(&(nh_plugin_call){
        operands, declaration->operand_count, as_tensor(&result, call, memory, kernel->device),
        message.text, sizeof message.text});
    if (status == NH_PLUGIN_DONE)
        return NH_OK;
    return nh_fail(err, status == NH_PLUGIN_DECLINED ? NH_UNSUPPORTED : NH_BACKEND_FAILED, "%.*s",
                   (int)sizeof message.text, message.text);
}

static nh_status device_status(const char *failure, const char *doing, nh_error *err)
{
    return failure ? nh_fail(err, NH_BACKEND_FAILED, "%s failed: %s", doing, failure) : NH_OK;
}

/* The guards go to the device and back with the operands. */
static nh_status call_on_device(const nh_declaration *declaration, const nh_call *call,
                                const nh_plugin_device *device, char *memory, nh_error *err)
{
    NH_TRY(
        device_status(device->upload(memory, call->memory, call->memory_size), "an upload", err));
    NH_TRY(call_kernel(declaration, call, memory, err));
    return device_status(device->download(call->memory, memory, call->memory_size),
                         "the kernel, or the download after it,", err);
}

static nh_status plugin_run(nh_backend *backend, const nh_call *call, nh_error *err)
{
    const nh_declaration *declaration = nh_backend_declaration_of(backend, call->step);
    if (!declaration)
        return nh_fail(err, NH_UNSUPPORTED, "no kernel is declared for this call");
    NH_TRY(nh_declaration_check_values(declaration, call->step, call->operands, err));
    const nh_plugin_device *device = ((const nh_plugin_kernel *)declaration->kernel)->device;
    if (!device)
        return call_kernel(declaration, call, NULL, err);
    void *memory = NULL;
    NH_TRY(device_status(device->allocate(&memory, call->memory_size), "an allocation", err));
    const nh_status status = call_on_device(declaration, call, device, memory, err);
    const char *failure = device->release(memory);
    return status == NH_OK ? device_status(failure, "a release", err) : status;
}

const nh_driver nh_plugin_driver = {
    .version = NH_VERSION, .open = plugin_open, .routine = plugin_routine, .run = plugin_run};
