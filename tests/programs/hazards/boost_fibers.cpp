// Switches between small Boost.Context fibers.
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include "tests/programs/hazards/cases.h"

CASE(boost_fiber) {
  namespace context = boost::context;
  context::fiber fiber(std::allocator_arg, context::protected_fixedsize_stack(16 << 10),
                       [](context::fiber&& scheduler) {
                         for (int turn = 0; turn < 100; ++turn) {
                           work(0.01);
                           for (int idle = 0; idle < 100; ++idle) {
                             scheduler = std::move(scheduler).resume();
                           }
                         }
                         return std::move(scheduler);
                       });
  while (fiber) fiber = std::move(fiber).resume();
}
