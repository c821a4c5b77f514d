#include "model/system_files.hpp"

#include <gtest/gtest.h>

namespace callsift {
namespace {

TEST(SystemFiles, AToolchainsSourcesAreKnownUnderAnyPrefix) {
  for (const char* path :
       {"/usr/include/x86_64-linux-gnu/c++/12/bits/gthr-default.h",
        "/opt/rh/gcc-toolset-13/root/usr/include/c++/13/mutex",
        "/spack/opt/gcc-13.2.0-ab12/include/c++/13.2.0/x86_64-pc-linux-gnu/bits/gthr-default.h",
        "/mnt/debian/usr/include/x86_64-linux-gnu/c++/14/bits/gthr-default.h",
        "/env/lib/gcc/x86_64-conda-linux-gnu/15.1.0/include/c++/bits/std_mutex.h",
        "/env/x86_64-conda-linux-gnu/sysroot/usr/include/bits/unistd.h",
        "/apps/gcc/lib64/gcc/x86_64-pc-linux-gnu/14.1.0/include/xmmintrin.h",
        "/apps/llvm/include/c++/v1/__mutex/lock_guard.h",
        "/apps/llvm/lib/clang/18/include/emmintrin.h",
        "/tmp/gcc-build/x86_64-pc-linux-gnu/libstdc++-v3/include/bits/std_mutex.h",
        "/nix/store/ab12-glibc-2.40-dev/include/bits/poll2.h",
        "/home/me/Qt/6.7.0/gcc_64/include/QtCore/qmutex.h",
        "/env/include/boost/thread/pthread/mutex.hpp",
        "/rustc/ab12/library/std/src/sys/sync/mutex/futex.rs",
        "/home/me/.rustup/toolchains/stable/lib/rustlib/src/rust/library/std/src/sync/mutex.rs",
        "/builddir/build/BUILD/rustc-1.79.0-src/library/std/src/sync/mutex.rs"}) {
    EXPECT_TRUE(is_system_source(path)) << path;
  }
}

TEST(SystemFiles, AProjectsOwnHeadersAreNotAToolchains) {
  for (const char* path :
       {"/home/me/app/include/mutex.h", "/home/me/app/include/bits/queue.h",
        "/home/me/app/include/c++/pool.hpp", "/home/me/app/include/c++/detail/pool.hpp",
        "/home/me/c++/2024/app/include/pool.hpp", "/home/me/usr/include/pool.hpp",
        "/usr/local/include/app/pool.hpp", "/usr/src/app/include/pool.hpp",
        "/home/me/app/lib/gcc/plugin.cpp", "/home/me/app/lib/clang/include/visitor.h",
        "/home/me/rust-101/library/books/src/lib.rs", "/nix/store/ab12-source/include/pool.hpp"}) {
    EXPECT_FALSE(is_system_source(path)) << path;
  }
}

TEST(SystemFiles, GlibcIsKnownByItsOldFileNamesToo) {
  EXPECT_EQ(glibc_part("/lib/x86_64-linux-gnu/libc.so.6"), "libc");
  EXPECT_EQ(glibc_part("/usr/lib64/libc-2.17.so"), "libc");
  EXPECT_EQ(glibc_part("/lib64/libpthread-2.28.so"), "libpthread");
  EXPECT_EQ(glibc_part("/lib64/ld-2.17.so"), "ld");
  EXPECT_EQ(glibc_part("/lib64/ld-linux-x86-64.so.2"), "ld");
  for (const char* path : {"/usr/bin/ld", "/usr/bin/ld.gold", "/lib/libc-client.so.2007e",
                           "/lib/libcrypto.so.3", "/lib/libc.so.6/app", ""}) {
    EXPECT_EQ(glibc_part(path), "") << path;
  }
}

}  // namespace
}  // namespace callsift
