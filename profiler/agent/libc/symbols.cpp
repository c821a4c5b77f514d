#include "profiler/agent/libc/symbols.hpp"

#include <gnu/libc-version.h>
#include <link.h>

#include <cstring>

#include "unwinder/dynamic_section.hpp"

namespace callsift::agent {
namespace {

bool defines(const link_map& object, const char* name) {
  return object.l_ld != nullptr &&
         unwinder::DynamicSection(object.l_addr, object.l_ld).defines(name);
}

void* find_in(const link_map* object, const char* name) {
  if (object == nullptr) return nullptr;
  return unwinder::DynamicSection(object->l_addr, object->l_ld).find(name);
}

template <class Test>
const link_map* first_object(const link_map* object, Test is_wanted) {
  while (object != nullptr && !is_wanted(*object)) object = object->l_next;
  return object;
}

// Null if the agent was opened in another namespace, where it has nothing to do.
const link_map* agent_object() {
  return first_object(_r_debug.r_map, [](const link_map& one) { return one.l_ld == _DYNAMIC; });
}

const link_map* definer_of(const char* name, const link_map* first = _r_debug.r_map) {
  return first_object(first, [&](const link_map& one) { return defines(one, name); });
}

const link_map* definer_after_agent(const char* name) {
  const link_map* agent = agent_object();
  return agent != nullptr ? definer_of(name, agent->l_next) : nullptr;
}

}  // namespace

bool is_defined_after_agent(const char* name) { return definer_after_agent(name) != nullptr; }

void* find_anywhere(const char* name) { return find_in(definer_of(name), name); }

void* find_after_agent(const char* name) { return find_in(definer_after_agent(name), name); }

void* find_in_libc(const char* name) {
  // Each by a name that nothing else defines.
  constinit static const link_map* libc = nullptr;
  constinit static const link_map* loader = nullptr;
  if (libc == nullptr) {
    libc = definer_of("_libc_intl_domainname");
    loader = definer_of("_rtld_global");
  }
  void* found = find_in(libc, name);
  return found != nullptr ? found : find_in(loader, name);
}

const char* library_name() {
  const link_map* agent = agent_object();
  return agent != nullptr ? agent->l_name : "";
}

bool libc_is_supported() { return strverscmp(gnu_get_libc_version(), "2.17") >= 0; }

}  // namespace callsift::agent
