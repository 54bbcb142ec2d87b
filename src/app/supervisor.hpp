#pragma once

#include <future>
#include <list>
#include <thread>
#include <vector>

#include "alert/alerts.hpp"
#include "core/loop.hpp"

namespace redoubt::app {

// Steps each loop on a thread of its own. No error ends a loop.
class Supervisor {
 public:
  Supervisor(const std::vector<std::vector<Loop*>>& stages, alert::Alerts& alerts);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  // Drains, and then waits for steps that are still running.
  ~Supervisor();

  // Drains stage after stage, for limits::drain_time at most. Returns whether all finished.
  bool drain();

 private:
  struct Worker {
    Loop* loop;
    std::size_t stage;
    std::future<void> finished;
    std::jthread thread;
  };

  void work(Loop& loop, const std::stop_token& stop);

  alert::Alerts& alerts_;
  std::size_t stages_;
  std::atomic<bool> abandoned_ = false;
  std::list<Worker> workers_;
};

}  // namespace redoubt::app
