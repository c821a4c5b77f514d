#include "symbolizer/debuginfod.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <stdexcept>

namespace callsift::symbolizer {
namespace {

struct Client;

/// Loaded only on request: with libcurl and its TLS libraries it would slow every start.
template <typename Signature>
Signature* client_function(const char* name) {
  static void* const library = ::dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
  void* const function = library ? ::dlsym(library, name) : nullptr;
  if (!function)
    throw std::runtime_error(
        "debuginfod needs elfutils' libdebuginfod.so.1 (on Debian, libdebuginfod1)");
  return reinterpret_cast<Signature*>(function);
}

}  // namespace

std::string fetch_debug_file(const std::string& build_id) {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (!servers || !*servers) {
    throw std::runtime_error(
        "debuginfod needs a server in DEBUGINFOD_URLS, such as https://debuginfod.debian.net");
  }
  // The client's first use sets up libcurl and creates its cache, neither safely in parallel.
  static std::mutex one_at_a_time;
  const std::lock_guard lock(one_at_a_time);

  const auto begin = client_function<Client*()>("debuginfod_begin");
  const auto end = client_function<void(Client*)>("debuginfod_end");
  const auto find =
      client_function<int(Client*, const char*, int, char**)>("debuginfod_find_debuginfo");
  const std::unique_ptr<Client, void (*)(Client*)> client(begin(), end);
  if (!client) throw std::runtime_error("the debuginfod client does not start");

  char* path = nullptr;
  const int descriptor = find(client.get(), build_id.c_str(), 0, &path);  // 0: the ID is text
  if (descriptor < 0) return "";
  ::close(descriptor);
  const std::unique_ptr<char, void (*)(void*)> owner(path, std::free);
  return path;
}

}  // namespace callsift::symbolizer
