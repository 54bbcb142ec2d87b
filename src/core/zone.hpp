#pragma once

#include <optional>
#include <string>

#include "core/clock.hpp"

namespace date {
class time_zone;
}

namespace redoubt {

// A time zone by its IANA name. Local times are counted from 1970-01-01 00:00 on its clocks.
class Zone {
 public:
  Zone() = default;  // UTC
  static std::optional<Zone> named(const std::string& name);

  [[nodiscard]] std::string name() const;
  [[nodiscard]] Duration local(Timestamp time) const;
  // A local time that occurs twice gives the first, and one that is skipped the moment of the jump.
  [[nodiscard]] Timestamp instant(Duration local) const;

 private:
  const date::time_zone* zone_ = nullptr;
};

}  // namespace redoubt
