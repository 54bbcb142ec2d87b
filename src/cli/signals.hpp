#pragma once

#include <csignal>
#include <tuple>

#include "core/clock.hpp"

namespace redoubt::cli {

// SIGTERM and SIGINT. Made before any thread starts, so that only this one sees them.
class Signals {
 public:
  Signals() {
    sigemptyset(&set_);
    sigaddset(&set_, SIGTERM);
    sigaddset(&set_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
    std::ignore = std::signal(SIGPIPE, SIG_IGN);
  }

  // After one has, the next ends the process at once.
  [[nodiscard]] bool arrive_within(Duration time) const {
    const timespec wait{.tv_sec = time / 1s, .tv_nsec = (time % 1s) / 1ns};
    if (sigtimedwait(&set_, nullptr, &wait) < 0) return false;
    pthread_sigmask(SIG_UNBLOCK, &set_, nullptr);
    return true;
  }

 private:
  sigset_t set_{};
};

}  // namespace redoubt::cli
