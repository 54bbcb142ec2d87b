#include "core/zone.hpp"

#include <date/tz.h>

namespace redoubt {

std::optional<Zone> Zone::named(const std::string& name) try {
  Zone zone;
  if (name != "UTC") zone.zone_ = date::locate_zone(name);
  return zone;
} catch (const std::runtime_error&) {
  return std::nullopt;
}

std::string Zone::name() const { return zone_ == nullptr ? "UTC" : zone_->name(); }

Duration Zone::local(Timestamp time) const {
  return zone_ == nullptr ? time.time_since_epoch() : zone_->to_local(time).time_since_epoch();
}

Timestamp Zone::instant(Duration local) const {
  if (zone_ == nullptr) return Timestamp{local};
  return zone_->to_sys(date::local_time<Duration>{local}, date::choose::earliest);
}

}  // namespace redoubt
