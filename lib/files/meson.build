file_sources = files(
  'bytes.c',
  'foreign.c',
  'fortran.c',
  'npy.c',
  'npy_header.c',
  'npz.c',
  'safetensors.c',
  'safetensors_write.c',
  'shelf.c',
  'stream.c',
  'tensor_file.c',
  'window.c')
