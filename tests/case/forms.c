/* Each way to write a thing gives the same bits as its plain form. */
#include "oracles/records/records.h"
#include "tests/support/support.h"

/* clang-format off */
static const char prelude[] = "x = tensor([[1, -2, 3], [4, 5, -6]], f32)\n"
                              "v = tensor([1, nan, -inf], f16)\n";

static const struct { const char *text, *plain; } forms[] = {
    /* Numbers and operators */
    {"y = tensor([1., .5, 1_000, 0x1p-2, 0x10, 1E+2, +3,],)", "[1, 0.5, 1000, 0.25, 16, 100, 3], f32"},
    {"y = tensor([float('nan'), float(\"-inf\"), np.inf, float(3)])", "[nan, -inf, inf, 3], f32"},
    {"y = tensor([-2 ** 2, 2 ** 3 ** 2, 1 + 2 * 3, 7 - 2 - 1, -7 // 2, -7 % 3])", "[-4, 512, 7, 4, -4, 2], i64"},
    {"floor = 2; y = tensor([math.floor(-2.5), math.floor(floor)])", "[-3, 2], i64"},
    {"y = torch.floor(tensor([-0.5, -0.0, 2.5, 1e30]))", "[-1, -0.0, 2, 1e+30], f32"},
    {"y = tensor([2 ** -2, 1 / 2, math.sqrt(64), int(-2.5), max(1, 2)])", "[0.25, 0.5, 8, -2, 2], f32"},
    {"y = tensor(-9223372036854775808)", "-9223372036854775807 - 1, i64"},
    {"y = x[0] + 1 > 2 * x[0]", "[False, True, False]"},
    {"y = (x[0] > 2) | (x[0] < 2) & ~(x[0] > 0)", "[False, True, True]"},
    {"s = 2; s *= 3; y = ones([1], f16) * s", "[6], f16"},

    /* Layout */
    {"\ty\t=\ttensor([1,  # one\n\n 2])\n\n", "[1, 2]"},
    {"y = \\\n  tensor(1);;", "1"},
    {"\"\"\"A 'docstring'\nof two lines.\"\"\"\ny = tensor(1) # \xE6\xB3\xA8 \"", "1"},
    {">>> y = tensor([1,\n...   2])", "[1, 2]"},
    {"y\xC2\xA0=\xE2\x80\x8B tensor(1)\n\xEF\xBB\xBFy = y + 1\n\x1A", "2"},
    {"\xCE\xB5 = 0.5; y = tensor(\xCE\xB5)", "0.5"},

    /* Names that are also words of the language */
    {"sum = sum(x); input = sum; y = input.sum()", "5, f32"},
    {"first = x; clean = first; no = clean; error = no[0, 0]; y = error\n"
     "expect first == clean; expect no[0] == no[0]; expect error is f32[]; expect clean", "1, f32"},
    {"expect = tensor(1); print = expect; e = print; y = e", "1"},

    /* Dtypes and inputs */
    {"y = torch.tensor([1], dtype=torch.float16, device='cuda', requires_grad=True)", "[1], f16"},
    {"y = np.array([1], dtype='int8')", "[1], i8"},
    {"y = tensor([1], float8_e4m3fn)", "[1], e4m3"},
    {"y = randn(2, 3) == randn([2, 3], f32, seed=0)", "[[True] * 3] * 2"},
    {"q = torch.randn(9, 9); k = torch.randn(9, 9); y = (q == k).any()", "False"},
    {"a = rand(9); b = rand_like(a); y = (a == b).any()", "False"},
    {"torch.manual_seed(7); a = randn(9); torch.manual_seed(7); y = (a == randn(9)).all()", "True"},
    {"torch.manual_seed(7); a = randn(9); torch.manual_seed(8); y = (a == randn(9)).any()", "False"},
    {"torch.manual_seed(7); y = (randn(9) == randn(9, seed=0)).all()", "True"},
    {"a = np.random.rand(9); y = (a == rand(9, dtype=f64)).any()", "False"},
    {"y = np.array([100.0])", "[100], f64"},
    {"y = array([[1, 2]])", "[[1, 2]], i64"},
    {"y = np.zeros(2)", "[0, 0], f64"},
    {"y = np.random.randn(1) * 0 + 1", "[1], f64"},
    {"y = np.full((1,), 0.1)", "[0.1], f64"},
    {"y = np.linspace(0, 0.1, 2)", "[0, 0.1], f64"},
    {"y = np.arange(0.1, 1)", "[0.1], f64"},
    {"y = np.eye(1)", "[[1]], f64"},
    {"y = np.ones_like(v)", "[1, 1, 1], f16"},
    {"y = np.arange(2)[1:] / 10", "[0.1], f64"},
    {"y = np.ones(1, np.float32) * np.arange(1)", "[0], f64"},
    {"y = np.ones(1, np.float32) * np.pi * 0", "[0], f32"},
    {"y = torch.from_numpy(np.arange(1)) / 2", "[0], f32"},
    {"y = (np.array([1.0, 3.0]) * 1).var()", "1, f64"},
    {"y = tensor([1.0, 3.0]).numpy().var()", "1, f32"},
    {"y = np.ones(1, np.float32) * np.float64(1e300)", "[1e300], f64"},
    {"y = np.ones(1, np.float32) * np.ones(1).item()", "[1], f32"},
    {"y = np.ones(1, np.int8) / 10", "[0.1], f64"},
    {"from numpy import ones, zeros; y = zeros(1)", "[0], f64"},
    {"from jax.numpy import zeros; y = zeros(1)", "[0], f32"},
    {"y = np.array([0.1]); expect y == [0.1]", "[0.1], f64"},
    {"y = torch.ones(1).half() / np.sqrt(4) * np.sqrt(4) + torch.ones(1).long()", "[2], f16"},
    {"y = (np.sqrt(1.0) * torch.tensor([1.0, 2.0])).var()", "0.5, f32"},
    {"y = torch.ones(1).half().sum() * np.sqrt(4)", "2, f16"},
    {"y = torch.arange(2) / np.sqrt(4)", "[0, 0.5], f32"},
    {"import jax.numpy as jnp; y = jnp.var(jnp.array([0.0, 2.0])) + jnp.max(jnp.ones([1]), 0)", "2, f32"},
    {"from jax import random, numpy as np; y = np.linalg.norm(np.zeros(1))", "0, f32"},
    {"import jax, numpy as np; y = np.zeros(1)", "[0], f64"},
    {"import cupy as cp; y = cp.zeros(1)", "[0], f64"},
    {"y = np.exp(0)", "1, f64"},
    {"y = np.sqrt(np.array([4]))", "[2], f64"},
    {"y = np.where(np.array([True]), 0.1, 0)", "[0.1], f64"},
    {"y = np.sqrt(np.ones(1, np.float32))", "[1], f32"},
    {"y = zeros((), torch.half)", "0, f16"},
    {"y = full((2,), 7)", "[7, 7], i64"},
    {"y = ones_like(v)", "[1, 1, 1], f16"},
    {"y = arange(1, 2, 0.25)", "[1, 1.25, 1.5, 1.75], f32"},
    {"y = linspace(0, 1, 5, dtype=f64)", "[0, 0.25, 0.5, 0.75, 1], f64"},
    {"y = eye(2, 3) + eye(2, f32).sum()", "[[3, 2, 2], [2, 3, 2]], f32"},
    {"y = input([2], f16, low=1.0001, high=1.001)", "[0x1.004p0] * 2, f16"},
    {"y = input([2], i8, low=126.5, high=inf)", "[127, 127], i8"},
    {"a = input([999], u8, low=3, high=5); y = a.amin() * 10 + a.amax()", "35, u8"},
    {"y = (input([9], f64, low=0, high=1) == input([9], f64, low=0, high=1)).any()", "False"},
    {"y = isfinite(input([99], f64)).all()", "True"},

    /* Pasted scripts */
    {"import torch as t, math as m\nfrom torch import nn\ny = t.ones(1, dtype=t.int8) * m.sqrt(4)", "[2], f32"},
    {"y: Optional[Tensor] = x[0]", "[1, -2, 3], f32"},
    {"a = y = x[0, 0]", "1, f32"},
    {"rows, columns = x.shape; y = tensor([rows, columns, x.numel(), x.size(-1), x.ndim, len(x)])", "[2, 3, 6, 3, 2, 2]"},
    {"y = tensor(x.shape[:-1] + (7,))", "[2, 7]"},
    {"d = torch.device('cuda' if torch.cuda.is_available() else 'cpu'); y = v.to(d).cuda().detach()[0]", "1, f16"},
    {"y = x.half().float().to(torch.int32)[0].T", "[1, -2, 3], i32"},
    {"y = x[0].type_as(v)", "[1, -2, 3], f16"},
    {"y = np.float16(1 + 2 ** -11 + 2 ** -40)", "1 + 2 ** -10, f16"},
    {"y = x.reshape(3, -1).t()", "[[1, 3, 5], [-2, 4, -6]], f32"},
    {"y = x.view(*x.shape[:-1], 1, -1)", "[[[1, -2, 3]], [[4, 5, -6]]], f32"},
    {"y = x.unsqueeze(0).transpose(1, 2).squeeze().flatten()", "[1, 4, -2, 5, 3, -6], f32"},
    {"y = np.sum(x, axis=1, keepdims=True)", "[[2], [3]], f32"},
    {"y = x.max(dim=1, keepdim=True).values", "[[3], [5]], f32"},
    {"y = torch.min(x, 1)[0]", "[-2, -6], f32"},
    {"y = x.max(axis=1)[0]", "3, f32"},
    {"y = x.max(1).indices", "[2, 1]"},
    {"y = x[:1, :1].item(); x[0] = 0", "1, f64"},
    {"i = torch.finfo(v.dtype); y = tensor([i.eps, i.max, i.min, i.tiny, np.iinfo(np.int8).min], f64)",
     "[2 ** -10, 65504, -65504, 2 ** -14, -128], f64"},
    {"y = isnan(v) + 2 * isinf(v) + 4 * isfinite(v)", "[4, 1, 2]"},
    {"y = (x > 0).all(dim=0) + 2 * (x > 4).any() + 4 * zeros([0]).all()", "[7, 6, 6]"},
    {"y = x[0].half().masked_fill(x[0] < 0, -inf)", "[1, -inf, 3], f16"},
    {"y = triu(x, 1) + 10 * tril(x)", "[[10, -2, 3], [40, 50, -6]], f32"},

    /* Python's float and int have 64 bits, and torch's 32 */
    {"y = ones(1, dtype=float)", "[1], f64"},
    {"y = x[0].to(int)", "[1, -2, 3], i64"},
    {"y = x[0].astype('float')", "[1, -2, 3], f64"},
    {"y = ones(1, dtype=torch.float)", "[1], f32"},
    {"y = ones(1, dtype=torch.int)", "[1], i32"},
    {"y = x[0].int()", "[1, -2, 3], i32"},
    {"y = tensor([60000.], f16).item() * 2", "120000, f64"},
    {"y = tensor([100], i8).item() * 2", "200, i64"},
    {"y = (x[0, 0] > 0).item()", "True"},
    {"y = float(v[:1])", "1, f64"},
    {"y = int(x[0, 1] / 0.75)", "-2, i64"},

    /* Other spellings and settings */
    {"m = tensor([[3., 0], [0, 4]])\n"
     "y = linalg.norm(m, ord='fro') + m.norm(p='fro') + linalg.norm(m) + torch.norm(m, 2) + linalg.vector_norm(m, ord=2)", "25, f32"},
    {"y = linalg.norm(tensor([[3., 4]]), ord=2, dim=1)", "[5], f32"},
    {"y = tensor([49152, 36864], f16).norm(dtype=f32) * 2", "122880, f32"},
    {"y = softmax(zeros(2, f16), 0, dtype=torch.float32)", "[0.5, 0.5], f32"},
    {"y = zeros(1, f16).log_softmax(0, f64)", "[0], f64"},
    {"y = np.dot(x, x[0]) + x.mv(x[0]) + x.mm(x.T)[0] + bmm(x[None], x.T[None])[0, 0]", "[56, -96], f32"},
    {"y = x[0].clamp_max(1).clamp_min(min=-1)", "[1, -1, 1], f32"},
    {"y = np.var(tensor([0., 2])) + 10 * tensor([0., 2]).var(unbiased=True)", "21, f32"},
    {"y = div(x[0], 2, rounding_mode='floor') + x[0].div(2, rounding_mode=None)", "[0.5, -2, 2.5], f32"},
    {"y = torch.sub(tensor([9], u8), tensor([2], u8), alpha=3)", "[3], u8"},
    {"y = F.relu(x[0], inplace=False)", "[1, 0, 3], f32"},
    {"y = attention(value=x[:1], key=x[1:], query=x[1:], is_causal=False, dropout_p=0.0)", "[[1, -2, 3]], f32"},
    {"y = F.layer_norm(tensor([0, 2], f16), [2], tensor([2, 3], f16), ones(2, f16), 0)", "[-1, 4], f16"},
    {"y = layer_norm(tensor([0., 2]), (2,), None, bias=ones(2), eps=3)", "[0.5, 1.5], f32"},
    {"y = layer_norm(tensor([0., 2]), [2], 3)", "[-0.5, 0.5], f32"},
    {"y = rms_norm(tensor([2., 2]), [2], x[0, :2], 0)", "[1, -2], f32"},
    {"y = np.transpose(x, (1, 0)) + np.transpose(x, axes=[1, 0])", "[[2, 8], [-4, 10], [6, -12]], f32"},
    {"y = tensor(x[None].transpose(2, 0, 1).shape)", "[3, 1, 2]"},
    {"y = max(x[0, 1], 0) + min(x[1, 0].item(), 0.5)", "0.5, f64"},

    /* Writes */
    {"y = x[0]; y.sub_(x[1], alpha=0.5)", "[-1, -4.5, 6], f32"},
    {"y = x[0]; y.clamp_max_(2).div_(2, rounding_mode='floor')", "[0, -1, 1], f32"},
    {"y = x[0].astype(f32); x += 1", "[1, -2, 3], f32"},
    {"y = np.asarray(x[0]); x += 1", "[2, -1, 4], f32"},
    {"y = x[0]; x.mul_(2).add_(x[1].clone(), alpha=0.5).clamp_(max=5)", "[5, 1, 0], f32"},
    {"y = x.T; x[0].zero_(); x[1, :1].fill_(7); x[1, 1:].copy_(x[0, 1:] + 1)", "[[0, 7], [0, 1], [0, 1]], f32"},
    {"y = x[1]; x[:, ::-2] = [8, 9]; y -= 1", "[8, 4, 7], f32"},
    {"y = x[0].float(); x += 1", "[2, -1, 4], f32"},
    {"y = x[0]; y = x.add_(1) + ones([5])\nexpect error shape", "[1, -2, 3], f32"},
};

#define BYTES(literal) {literal, sizeof(literal) - 1}
static const struct { const char *why; nh_word bytes; const char *text; } encodings[] = {
    {"CRLF and CR",           BYTES("a\r\nb\rc\r"),                   "a\nb\nc\n"},
    {"a UTF-8 mark",          BYTES("\xEF\xBB\xBFx"),                 "x"},
    {"UTF-16LE",              BYTES("\xFF\xFEx\0\r\0\n\0\xB5\x03"),   "x\n\xCE\xB5"},
    {"UTF-16BE, a pair",      BYTES("\xFE\xFF\0#\xD8\x3D\xDE\x00"),   "#\xF0\x9F\x98\x80"},
    {"UTF-16 without a mark", BYTES("x\0=\0"),                        "x="},
    {"Latin-1",               BYTES("# \xE9t"),                       "# \xEF\xBF\xBDt"},
};

static const struct { const char *text, *shown; } printouts[] = {
    {"print('x:', x[0], x.shape, x.dtype, 0.5, flush=True)", "x: tensor([1, -2, 3], f32) [2, 3] f32 0.5"},
    {"print(f'sum {x.sum():.2f}, {{{len(x)}}} {x.ndim=}', 1)", "sum 5, {2} x.ndim=2 1"},
    {"print(f\"{v[1:]}\")", "tensor([nan, -inf], f16)"},
    {"print(empty([2], i8), zeros([0, 2]))", "tensor([?, ?], i8) empty([0, 2], f32)"},
    {"print(arange(2000))", "tensor([0, 1, 2, ..., 1997, 1998, 1999], i64)"},
};

static const struct { const char *text, *outputs; } outputs[] = {
    {"a = x + v",                       "a"},
    {"print(x + 1); expect v == v",     "xv"},
    {"a = x.shape; b = v + 1",          "xb"},
    {"a = x + v; x[0] = 1",             "xa"},
    {"a = x + v; a.relu_()",            "a"},
    {"a = x[0]; b = a + v; x *= 2",     "xab"},
};
/* clang-format on */

static const char *after_prelude(const char *text)
{
    char *joined = NULL;
    NH_MUST(
        NH_NEW(joined, (int64_t)(sizeof prelude + strlen(text)), &nh_test_arena, &nh_test_error));
    stpcpy(stpcpy(joined, prelude), text);
    return joined;
}

START_TEST(a_form_equals_its_plain_tensor)
{
    const nh_tensor got = nh_test_evaluate(after_prelude(forms[_i].text), "y");
    const nh_tensor want =
        nh_test_evaluate(nh_label_format("y = tensor(%s)", forms[_i].plain).text, "y");
    ck_assert_msg(got.dtype == want.dtype && nh_shape_equal(&got.shape, &want.shape), "%s: is %s",
                  forms[_i].text, nh_type_label(got.dtype, &got.shape).text);
    for (int64_t i = 0; i < nh_shape_count(&got.shape); i++) {
        ck_assert_msg(strcmp(nh_element_label(&got, i).text, nh_element_label(&want, i).text) == 0,
                      "%s: element %d is %s", forms[_i].text, (int)i,
                      nh_element_label(&got, i).text);
    }
}
END_TEST

START_TEST(any_encoding_becomes_utf8)
{
    const char *text = NULL;
    NH_MUST(nh_case_decode(&text, encodings[_i].bytes, &nh_test_arena, &nh_test_error));
    ck_assert_msg(strcmp(text, encodings[_i].text) == 0, "%s: got %s", encodings[_i].why, text);
}
END_TEST

START_TEST(print_shows_its_arguments)
{
    const nh_case *parsed = nh_test_parse(after_prelude(printouts[_i].text));
    nh_trace trace;
    NH_MUST(nh_run(&trace, &parsed->program, &(nh_runner){0}, &nh_test_arena, &nh_test_error));
    json_t *lines = nh_record_printed(parsed, &trace);
    ck_assert_uint_eq(json_array_size(lines), 1);
    ck_assert_str_eq(nh_json_string(json_array_get(lines, 0), "text"), printouts[_i].shown);
    json_decref(lines);
}
END_TEST

START_TEST(outputs_are_the_names_that_nothing_reads)
{
    const nh_program *program = &nh_test_parse(after_prelude(outputs[_i].text))->program;
    nh_label names = {""};
    for (int i = 0; i < program->count; i++) {
        if (program->steps[i]->is_output && program->steps[i]->is_named)
            nh_label_append(&names, "%s", program->steps[i]->name);
    }
    ck_assert_str_eq(names.text, outputs[_i].outputs);
}
END_TEST

void nh_add_tests(TCase *tests)
{
    NH_ADD_TABLE(tests, a_form_equals_its_plain_tensor, forms);
    NH_ADD_TABLE(tests, any_encoding_becomes_utf8, encodings);
    NH_ADD_TABLE(tests, print_shows_its_arguments, printouts);
    NH_ADD_TABLE(tests, outputs_are_the_names_that_nothing_reads, outputs);
}
