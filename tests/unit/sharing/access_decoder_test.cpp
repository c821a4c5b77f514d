#include "profiler/recorder/x86_64/access_decoder.hpp"

#include <gtest/gtest.h>

#include <random>

// Has the assembler encode `before` and `after`, and decodes a sample that fell between them.
#define DECODE(before, after)                                                         \
  []() __attribute__((noinline)) {                                                    \
    const char* sampled = nullptr;                                                    \
    asm(".pushsection .rodata; .rept 48; add %%r8, %%r9; .endr;" before "; 77:" after \
        "; .rept 48; add %%r8, %%r9; .endr; .popsection; lea 77b(%%rip), %0"          \
        : "=r"(sampled));                                                             \
    return decode_access({sampled - 96, 192}, 96, kSampled);                          \
  }                                                                                   \
  ()

namespace callsift {
namespace {

constexpr std::uint64_t kSampled = 0x400000;
constexpr GeneralRegisters kRegisters = {/*rax*/ 0x1000,
                                         /*rcx*/ 3,
                                         /*rdx*/ 0x3000,
                                         /*rbx*/ 0x4000,
                                         /*rsp*/ 0x5000,
                                         /*rbp*/ 0x6000,
                                         /*rsi*/ 0x7000,
                                         /*rdi*/ 0x8000, 0, 0, 0, 0, 0, 0, 0,
                                         /*r15*/ 0xf000};

std::uint64_t address_of(const DecodedAccess& access) {
  return access.decoding == Decoding::access ? access.operand.address(kRegisters) : 0;
}

TEST(AccessDecoder, TakesTheAccessJustBeforeTheSample) {
  const DecodedAccess access = DECODE("lock addl $1, -8(%%r15,%%rcx,4)", "mov (%%rax), %%rdx");
  EXPECT_EQ(address_of(access), 0xf000U + 12 - 8);
  EXPECT_EQ(access.instruction, kSampled - 7);
  EXPECT_EQ(access.operand.size, 4);
  EXPECT_TRUE(access.operand.writes && access.operand.is_atomic);
}

TEST(AccessDecoder, OtherwiseTakesTheOneAboutToRun) {
  const DecodedAccess access = DECODE("", "movzbl 2(%%rax), %%eax");
  EXPECT_EQ(address_of(access), 0x1002U);
  EXPECT_EQ(access.operand.size, 1);
  EXPECT_FALSE(access.operand.writes);
  EXPECT_EQ(address_of(DECODE("", "rep movsb")), 0x8000U);
}

TEST(AccessDecoder, LooksALittleFurtherBack) {
  EXPECT_EQ(address_of(DECODE("mov %%rax, (%%rdi); dec %%rcx; jz .+100", "")), 0x8000U);
}

TEST(AccessDecoder, ALoadThatIsSureToBeStoredBackIsAWrite) {
  EXPECT_TRUE(DECODE("mov 8(%%rdi), %%rax", "inc %%rax; mov %%rax, 8(%%rdi)").operand.writes);
  EXPECT_TRUE(DECODE("", "mov 8(%%rdi), %%rax; inc %%rax; mov %%rax, 8(%%rdi)").operand.writes);
  for (const DecodedAccess& access :
       {DECODE("mov 8(%%rdi), %%rax", "inc %%rax; mov %%rax, 16(%%rdi)"),
        DECODE("mov 8(%%rdi), %%rax", "inc %%rdi; mov %%rax, 8(%%rdi)"),
        DECODE("mov 8(%%rdi), %%rax", "jz .+100; mov %%rax, 8(%%rdi)")}) {
    EXPECT_EQ(address_of(access), 0x8008U);
    EXPECT_FALSE(access.operand.writes);
  }
}

TEST(AccessDecoder, CountsFromTheEndOfAnInstructionThatIsRelativeToIt) {
  EXPECT_EQ(address_of(DECODE("movq $7, 0x100(%%rip)", "")), kSampled + 0x100);
}

TEST(AccessDecoder, GivesUpOnARegisterThatWasOverwritten) {
  for (const DecodedAccess& access :
       {DECODE("mov 8(%%rax), %%rax", "mov (%%rdi), %%rdx"), DECODE("mov (%%rdi,%%rcx), %%cl", ""),
        DECODE("mov %%rdx, (%%rdi); add $8, %%edi", ""), DECODE("lock cmpxchg %%rdx, (%%rax)", ""),
        DECODE("mulq (%%rdx)", ""), DECODE("rep stosb", ""),
        DECODE("mov %%rax, 8(%%rsp); push %%rbx", "")}) {
    EXPECT_EQ(access.decoding, Decoding::overwritten);
  }
}

TEST(AccessDecoder, DoesNotBlameAnInstructionThatNeedNotHaveRun) {
  for (const DecodedAccess& access :
       {DECODE("mov %%rax, (%%rdi)", "dec %%rcx; jnz 77b"),
        DECODE("jz 77f; mov %%rax, (%%rdi)", ""), DECODE("mov %%rax, (%%rdi); ret", ""),
        DECODE("call *(%%rdi)", ""), DECODE("mov %%rax, (%%rdi); nopl (%%rax)", "")}) {
    EXPECT_EQ(access.decoding, Decoding::no_access);
  }
}

TEST(AccessDecoder, KnowsWhatOnlyLooksLikeSharedMemory) {
  for (const DecodedAccess& access :
       {DECODE("lea 8(%%rdi), %%rax", ""), DECODE("prefetcht0 (%%rdi)", ""),
        DECODE("incq %%fs:(%%rax)", ""), DECODE("push %%rbx", "")}) {
    EXPECT_EQ(access.decoding, Decoding::no_access);
  }
}

TEST(AccessDecoder, GivesUpWhereTheOperandIsNotTheWholeAddress) {
  for (const DecodedAccess& access :
       {DECODE("vpgatherdd %%ymm2, (%%rdi,%%ymm1,4), %%ymm0", ""),
        DECODE("vmovdqu8 %%zmm0, (%%rdi)%{%%k1%}", ""), DECODE("lock bts %%rcx, (%%rdi)", ""),
        DECODE("vmaskmovps %%ymm0, %%ymm1, (%%rdi)", ""), DECODE("mov %%eax, (%%edi)", "")}) {
    EXPECT_EQ(access.decoding, Decoding::unclear);
  }
  EXPECT_EQ(DECODE("vmovdqu64 %%zmm0, 64(%%rdi)", "").operand.address(kRegisters), 0x8040U);
}

TEST(AccessDecoder, IsNotFooledByAStoreInsideAConstant) {
  // 48 89 07 is `mov %rax, (%rdi)`.
  EXPECT_EQ(DECODE("movabs $0x0789480000000000, %%rdx", "").decoding, Decoding::no_access);
}

TEST(AccessDecoder, GivesUpOnCodeThatReadsInTwoWays) {
  // Zeros pair up as `add %al, (%rax)`. So b0 00 is `mov $0, %al`, or else 00 b0 begins a store.
  const std::string code = std::string(91, '\0') + std::string("\xb0\0\x4d\x01\xc1\x4d\x01\xc1", 8);
  EXPECT_EQ(decode_access(code, 96, kSampled).decoding, Decoding::unclear);
  EXPECT_EQ(decode_access("", 0, kSampled).decoding, Decoding::unclear);
}

TEST(AccessDecoder, StaysWithinAnyBytes) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string code(random() % 193, '\0');
    for (char& byte : code) byte = static_cast<char>(random());
    const std::size_t before = random() % (code.size() + 1);
    const DecodedAccess access = decode_access(code, before, kSampled);
    if (access.decoding != Decoding::access) continue;
    ASSERT_LE(kSampled - access.instruction, before);
    ASSERT_TRUE(access.operand.size >= 1 && access.operand.size <= 64);
  }
}

}  // namespace
}  // namespace callsift
