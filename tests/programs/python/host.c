// Opens the libpython that it is given, has it run a script that calls back, and closes it.
#include <dlfcn.h>
#include <stdio.h>

#include "tests/programs/work.h"

KEPT_APART void called_back(void) {
  for (const double end = wall_seconds() + 0.3; wall_seconds() < end;) {
  }
}

KEPT_APART void run_script(void* python) {
  char script[256];
  snprintf(script, sizeof script,
           "import ctypes\ndef in_script():\n  ctypes.CFUNCTYPE(None)(%p)()\nin_script()\n",
           (void*)called_back);
  ((void (*)(void))dlsym(python, "Py_Initialize"))();
  ((int (*)(const char*))dlsym(python, "PyRun_SimpleString"))(script);
  ((void (*)(void))dlsym(python, "Py_Finalize"))();
}

int main(int argc, char** argv) {
  void* python = dlopen(argc > 1 ? argv[1] : NULL, RTLD_NOW | RTLD_GLOBAL);
  if (python == NULL) return 2;
  run_script(python);
  dlclose(python);
  called_back();
  return 0;
}
