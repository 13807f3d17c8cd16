case_sources = files(
  'builtins.c',
  'call.c',
  'decode.c',
  'expect.c',
  'expression.c',
  'lexer.c',
  'names.c',
  'numbers.c',
  'parser.c',
  'print.c',
  'statement.c',
  'subscript.c',
  'value.c')
