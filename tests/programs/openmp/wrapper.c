// A tracer that stands in front of libgomp, and names each region by the address of its body.
#include <dlfcn.h>
#include <stdio.h>

typedef void Parallel(void (*)(void*), void*, unsigned, unsigned);

void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned flags) {
  Dl_info info = {0};
  dladdr((void*)body, &info);
  printf("region in %s\n", info.dli_fname);
  ((Parallel*)dlsym(RTLD_NEXT, "GOMP_parallel"))(body, data, threads, flags);
}
