file_sources = files()
