embed = executable('embed', 'embed.c', native: true)
assets = []
foreach name, file : {'page': 'page.html', 'style': 'style.css'}
  assets += custom_target(file,
    input: file,
    output: file + '.c',
    command: [embed, 'nh_asset_' + name, '@INPUT@'],
    capture: true)
endforeach

reports = static_library('nanhound-reports',
  'console.c',
  'diff.c',
  'html_campaign.c',
  'html_suite.c',
  'markup.c',
  'phrases.c',
  'scan.c',
  'sections.c',
  'table.c',
  'tensors.c',
  'terminal.c',
  'terminal_campaign.c',
  'why.c',
  assets,
  dependencies: core_dep)

reports_dep = declare_dependency(link_with: reports, dependencies: core_dep)
