/* In the copy of the command that runs on the double, the backend is `double`, and `cuda` is
 * refused. So no record, finding or campaign of the double's can pass for a GPU's. */
#include <string.h>

#include "lib/backends/spec.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses these names */
__typeof__(nh_spec_parse) __real_nh_spec_parse, __wrap_nh_spec_parse;
__typeof__(nh_family_name) __real_nh_family_name, __wrap_nh_family_name;

nh_status __wrap_nh_spec_parse(nh_spec *out, const char *text, nh_error *err)
{
    const size_t length = strcspn(text, ":,");
    if (nh_word_is((nh_word){text, length}, "cuda"))
        return nh_fail(err, NH_BAD_VALUE, "this command is for tests, and has double for cuda");
    if (nh_word_is((nh_word){text, length}, "double"))
        return __real_nh_spec_parse(out, nh_label_format("cuda%s", text + length).text, err);
    return __real_nh_spec_parse(out, text, err);
}

const char *__wrap_nh_family_name(nh_family family)
{
    return family == NH_FAMILY_CUDA ? "double" : __real_nh_family_name(family);
}
/* NOLINTEND(bugprone-reserved-identifier) */
