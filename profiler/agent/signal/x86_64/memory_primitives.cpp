// The functions that the compiler calls of its own accord, private to the agent. libc's are safe in
// a handler, but a sanitizer puts its own in front of them, and those are not.
#include <cstddef>

extern "C" {

void* memcpy(void* to, const void* from, std::size_t size) {
  void* cursor = to;
  asm volatile("rep movsb" : "+D"(cursor), "+S"(from), "+c"(size) : : "memory");
  return to;
}

void* memmove(void* to, const void* from, std::size_t size) {
  if (to <= from) return memcpy(to, from, size);
  auto* out = static_cast<volatile char*>(to);
  while (size-- > 0) out[size] = static_cast<const char*>(from)[size];
  return to;
}

void* memset(void* to, int byte, std::size_t size) {
  void* cursor = to;
  asm volatile("rep stosb" : "+D"(cursor), "+c"(size) : "a"(byte) : "memory");
  return to;
}

int memcmp(const void* left, const void* right, std::size_t size) {
  const auto* a = static_cast<const volatile unsigned char*>(left);
  const auto* b = static_cast<const volatile unsigned char*>(right);
  for (std::size_t index = 0; index < size; ++index) {
    if (a[index] != b[index]) return a[index] - b[index];
  }
  return 0;
}

std::size_t strlen(const char* text) {
  std::size_t size = 0;
  while (static_cast<const volatile char*>(text)[size] != '\0') ++size;
  return size;
}
}
