#pragma once

#include <map>
#include <mutex>
#include <string>

#include "core/clock.hpp"
#include "store/marks.hpp"

namespace redoubt::relay {

// Which topics this instance may work on, as the lease keeper last found. Thread-safe.
class Tenure {
 public:
  [[nodiscard]] bool holds(const std::string& topic, Instant now) const {
    const std::scoped_lock lock(mutex_);
    const auto found = terms_.find(topic);
    return found != terms_.end() && now < found->second.until;
  }

  // From a true answer until leave(), the topic is not handed to another instance.
  bool enter(const std::string& topic, Instant now) {
    const std::scoped_lock lock(mutex_);
    Term& term = terms_[topic];
    const bool may = now < term.until && !paused_.contains(topic);
    term.busy |= may;
    return may;
  }

  void leave(const std::string& topic) {
    const std::scoped_lock lock(mutex_);
    terms_[topic].busy = false;
  }

  // These stay held, but cannot be entered.
  void pause_only(store::TopicNames topics) {
    const std::scoped_lock lock(mutex_);
    paused_ = std::move(topics);
  }

  void extend(const std::string& topic, Instant until) {
    const std::scoped_lock lock(mutex_);
    terms_[topic].until = until;
  }

  // Stops new work. Returns whether what was begun has ended.
  bool end(const std::string& topic) {
    const std::scoped_lock lock(mutex_);
    Term& term = terms_[topic];
    term.until = Instant::min();
    return !term.busy;
  }

 private:
  struct Term {
    Instant until = Instant::min();
    bool busy = false;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Term> terms_;
  store::TopicNames paused_;
};

}  // namespace redoubt::relay
