api = static_library('nanhound-api', 'caller.c', 'check.c', 'evaluate.c',
  dependencies: [oracles_dep, reports_dep])
api_dep = declare_dependency(link_with: api, dependencies: [oracles_dep, reports_dep])

install_headers('../lib/include/nanhound.h', '../lib/include/nanhound_plugin.h')
import('pkgconfig').generate(
  name: 'nanhound',
  description: 'Verdicts on tensor results, and a correctly rounded reference library',
  libraries: ['-L${libdir}', '-lnanhound'])
