#include <malloc.h>

#include <csignal>
#include <cstdlib>
#include <ctime>

#include "app/process.hpp"
#include "cli/commands.hpp"
#include "log/log.hpp"

namespace redoubt::cli {
namespace {

// Blocked before any thread starts, so that only this one sees them.
sigset_t take_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

bool signalled_within_a_second(const sigset_t& signals) {
  const timespec second{.tv_sec = 1};
  return sigtimedwait(&signals, nullptr, &second) > 0;
}

// By default each thread's arena would keep the largest batch that it ever saw.
void bound_allocator() {
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, static_cast<int>(2 * limits::mib));
  mallopt(M_TRIM_THRESHOLD, static_cast<int>(8 * limits::mib));
}

void say_ready(const app::Process& process) {
  const config::Config& config = process.config();
  const auto port = process.port();
  log::info("{} is ready on {}; topics relayed: {}, handled: {}{}", config.name,
            config.database.shown, config.topics.size(), config.handlers.size(),
            port ? fmt::format("; listening on port {}", *port) : "");
}

}  // namespace

int run(const Options& options) {
  bound_allocator();
  const sigset_t signals = take_signals();
  config::Config config = config::load(options.config);
  if (!config.is_relay() && !config.is_receiver()) {
    throw config::Error(config.path +
                        ":1: there is nothing to run; add [topics.NAME] to relay, "
                        "or [handlers.NAME] to receive");
  }
  log::start(config.log);
  app::Process process(std::move(config));
  bool stopping = false;
  while (!stopping && !process.try_start()) stopping = signalled_within_a_second(signals);
  if (!stopping) say_ready(process);
  while (!stopping) stopping = signalled_within_a_second(signals);

  log::info("stopping: finishing what is under way");
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);  // a second signal ends the process at once
  if (process.stop()) {
    log::info("stopped");
  } else {
    log::warn("stopped with work under way after {}; the next instance does it again",
              describe(limits::drain_time));
  }
  log::flush();
  std::_Exit(0);  // destructors would wait for a database or a broker that is away
}

}  // namespace redoubt::cli
