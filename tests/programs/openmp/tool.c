// An OMPT tool that prints the file from which each region was opened.
#include <dlfcn.h>
#include <omp-tools.h>
#include <stdio.h>

static void on_region(ompt_data_t* task, const ompt_frame_t* frame, ompt_data_t* region,
                      unsigned threads, int flags, const void* return_address) {
  (void)task, (void)frame, (void)region, (void)threads, (void)flags;
  Dl_info info = {0};
  dladdr(return_address, &info);
  printf("region in %s+%tx\n", info.dli_fname, (char*)return_address - (char*)info.dli_fbase);
}

static int initialize(ompt_function_lookup_t find, int device, ompt_data_t* data) {
  (void)device, (void)data;
  ((ompt_set_callback_t)find("ompt_set_callback"))(ompt_callback_parallel_begin,
                                                   (ompt_callback_t)on_region);
  return 1;
}

static void finalize(ompt_data_t* data) { (void)data; }

ompt_start_tool_result_t* ompt_start_tool(unsigned version, const char* runtime) {
  (void)version, (void)runtime;
  static ompt_start_tool_result_t result = {initialize, finalize};
  return &result;
}
