// The least that shows whether a program ran. With OWN_START it needs no headers or start files.
int puts(const char* text);
void exit(int status);

#ifdef OWN_START
__attribute__((force_align_arg_pointer)) void _start(void) {
#else
int main(void) {
#endif
  puts("hello");
  exit(3);
}
