check_suites += ['api/judgments', 'api/memory']

# A system may have no locale with a decimal comma. localedef exits 1 for the categories left out.
localedef = find_program('localedef', required: false)
locale_args = []
locales = []
if localedef.found()
  locale_args = ['-DLOCALE_FOLDER="@0@"'.format(meson.current_build_dir())]
  locales = custom_target(
    input: ['comma.charmap', 'comma.locale'],
    output: 'comma',
    command: ['sh', '-c', '"$0" --quiet -c -f "$1" -i "$2" "$3" || [ $? = 1 ]',
      localedef, '@INPUT@', '@OUTPUT@'])
endif
test('callers',
  executable('callers', 'callers.c', c_args: locale_args, dependencies: support_dep),
  depends: locales,
  suite: 'api',
  timeout: 600)

foreach name, example : examples
  test('example-' + name, find_program('sh'),
    args: ['-c', '"$0" | diff "$1" -', example, files('../../examples' / name + '.expected')],
    suite: 'api')
endforeach
