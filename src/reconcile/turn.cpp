#include "reconcile/turn.hpp"

#include "core/loop.hpp"
#include "core/random.hpp"
#include "log/log.hpp"
#include "store/leases.hpp"

namespace redoubt::reconcile {
namespace {

const std::string lease_name = "#reconcile";  // no topic can have it

}  // namespace

Turn::Turn(const Site& site)
    : term_(site.config.lease), owner_(site.seams.random.token()), session_(site.connect()) {}

bool Turn::take() {
  const auto leases = store::Leases(session_).take({lease_name}, owner_, term_);
  if (std::ranges::count(leases, owner_, &store::Lease::owner) == 0) return false;
  renewer_ = std::jthread([this](const std::stop_token& stop) { renew_until(stop); });
  return true;
}

void Turn::renew_until(const std::stop_token& stop) {
  Bell bell;
  const std::stop_callback wake(stop, [&] { bell.ring(); });
  for (bell.wait(term_ / 4); !stop.stop_requested(); bell.wait(term_ / 4)) {
    try {
      store::Leases(session_).renew(owner_, term_);
    } catch (const db::Error& error) {
      log::debug("cannot renew reconciliation's lease: {}", error.what());
    }
  }
}

Turn::~Turn() {
  if (!renewer_.joinable()) return;
  renewer_ = {};
  try {
    store::Leases(session_).release({lease_name}, owner_);
  } catch (const db::Error& error) {
    log::debug("reconciliation's lease is left to expire: {}", error.what());
  }
}

}  // namespace redoubt::reconcile
