// Prints where the headers of one CPython put the fields that callsift reads.
#if __has_include(<Python.h>)  // the linter is given none
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <stdio.h>
// These must follow Python.h.
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#define VALUE(name, value) printf("%s %d\n", #name, (int)(value))
#define FIELD(name, type, field) VALUE(name, offsetof(type, field))

static void print_thread(void) {
#if PY_MINOR_VERSION <= 10
  FIELD(thread.current, PyThreadState, frame);
#elif PY_MINOR_VERSION <= 12
  FIELD(thread.current, PyThreadState, cframe);
  FIELD(c_frame.current, _PyCFrame, current_frame);
  FIELD(c_frame.previous, _PyCFrame, previous);
#else
  FIELD(thread.current, PyThreadState, current_frame);
#endif
#if PY_MINOR_VERSION >= 11
  FIELD(thread.chunk, PyThreadState, datastack_chunk);
  FIELD(thread.top, PyThreadState, datastack_top);
  FIELD(thread.limit, PyThreadState, datastack_limit);
#endif
}

static void print_lists(void) {
#if PY_MINOR_VERSION >= 13
  FIELD(lists.interpreters, _PyRuntimeState, debug_offsets.runtime_state.interpreters_head);
  FIELD(lists.next_interpreter, _PyRuntimeState, debug_offsets.interpreter_state.next);
  FIELD(lists.threads, _PyRuntimeState, debug_offsets.interpreter_state.threads_head);
#else
  FIELD(lists.interpreters, _PyRuntimeState, interpreters.head);
  FIELD(lists.next_interpreter, PyInterpreterState, next);
#if PY_MINOR_VERSION >= 11
  FIELD(lists.threads, PyInterpreterState, threads.head);
#else
  FIELD(lists.threads, PyInterpreterState, tstate_head);
#endif
#endif
  FIELD(lists.pthread, PyThreadState, thread_id);
  FIELD(next_thread, PyThreadState, next);
  FIELD(gil_holder, struct _gil_runtime_state, last_holder);
  FIELD(gil_locked, struct _gil_runtime_state, locked);
  FIELD(gil_condition, struct _gil_runtime_state, cond);
  VALUE(gil_size, sizeof(struct _gil_runtime_state));
}

static void print_frame(void) {
#if PY_MINOR_VERSION <= 10
  FIELD(frame.previous, PyFrameObject, f_back);
  FIELD(frame.code, PyFrameObject, f_code);
  FIELD(frame.instruction, PyFrameObject, f_lasti);
  FIELD(frame.generator, PyFrameObject, f_gen);
#else
  FIELD(frame.previous, _PyInterpreterFrame, previous);
  FIELD(frame.owner, _PyInterpreterFrame, owner);
#endif
#if PY_MINOR_VERSION == 9
  FIELD(frame.owner, PyFrameObject, f_executing);
#elif PY_MINOR_VERSION == 10
  FIELD(frame.owner, PyFrameObject, f_state);
  FIELD(frame.stack_depth, PyFrameObject, f_stackdepth);
#elif PY_MINOR_VERSION <= 12
  FIELD(frame.code, _PyInterpreterFrame, f_code);
  FIELD(frame.instruction, _PyInterpreterFrame, prev_instr);
#else
  FIELD(frame.code, _PyInterpreterFrame, f_executable);
  FIELD(frame.instruction, _PyInterpreterFrame, instr_ptr);
#endif
}

static void print_code(void) {
  FIELD(code.file, PyCodeObject, co_filename);
  FIELD(code.first_line, PyCodeObject, co_firstlineno);
#if PY_MINOR_VERSION == 9
  FIELD(code.lines, PyCodeObject, co_lnotab);
#else
  FIELD(code.lines, PyCodeObject, co_linetable);
#endif
#if PY_MINOR_VERSION <= 10
  FIELD(code.name, PyCodeObject, co_name);
  FIELD(code.instructions, PyCodeObject, co_code);
#else
  FIELD(code.name, PyCodeObject, co_qualname);
  FIELD(code.first_traceable, PyCodeObject, _co_firsttraceable);
  FIELD(code.instructions, PyCodeObject, co_code_adaptive);
#endif
#if PY_MINOR_VERSION >= 12
  FIELD(code.version, PyCodeObject, co_version);
#endif
}

static int state_bits(int kind, int compact, int ascii) {
  PyASCIIObject text = {.state = {.kind = kind, .compact = compact, .ascii = ascii}};
  return *(unsigned char*)&text.state;
}

int main(void) {
  print_thread();
  print_lists();
  print_frame();
  print_code();
  VALUE(text.ascii, sizeof(PyASCIIObject));
  VALUE(text.wide, sizeof(PyCompactUnicodeObject));
  FIELD(type, PyObject, ob_type);
  FIELD(size, PyVarObject, ob_size);
  FIELD(type_name, PyTypeObject, tp_name);
  FIELD(bytes, PyBytesObject, ob_sval);
  FIELD(text_state, PyASCIIObject, state);
  VALUE(kind_bits, state_bits(7, 0, 0));
  VALUE(compact_bit, state_bits(0, 1, 0));
  VALUE(ascii_bit, state_bits(0, 0, 1));
  return 0;
}
#endif
