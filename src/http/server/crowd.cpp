#include "http/server/crowd.hpp"

#include <utility>

#include "core/limits.hpp"

namespace redoubt::http {
namespace {

constexpr Duration stall_time = 1s;

}  // namespace

void Crowd::join(std::shared_ptr<Guest> guest) {
  while (seats_.size() >= limits::server_connections) {
    const auto other = quietest(0, Instant::max());
    if (!other) break;
    other->close();
  }
  Guest* key = guest.get();
  seats_.emplace(key, Seat{std::move(guest)});
}

void Crowd::leave(Guest& guest) {
  release(guest);
  seats_.erase(&guest);
}

bool Crowd::has_room() const {
  return seats_.size() < limits::server_connections || quietest(0, Instant::max()) != nullptr;
}

bool Crowd::hold(Guest& guest, std::size_t bytes, Instant now) {
  release(guest);
  while (bytes_ + bytes > limits::server_buffered_bytes) {
    const auto stalled = quietest(1, now - stall_time);
    if (!stalled) return false;
    stalled->time_out();
  }
  seats_.at(&guest).bytes = bytes;
  bytes_ += bytes;
  return true;
}

void Crowd::release(Guest& guest) {
  if (const auto seat = seats_.find(&guest); seat != seats_.end()) {
    bytes_ -= std::exchange(seat->second.bytes, 0);
  }
}

void Crowd::time_out_overdue(Instant now) {
  for (const auto& guest : everyone()) {
    if (guest->deadline() <= now) guest->time_out();
  }
}

void Crowd::dismiss_all() {
  for (const auto& guest : everyone()) guest->dismiss();
}

std::shared_ptr<Guest> Crowd::quietest(std::size_t bytes, Instant before) const {
  std::shared_ptr<Guest> found;
  for (const auto& [guest, seat] : seats_) {
    if (const auto since = guest->quiet_since(); since && *since < before && seat.bytes >= bytes) {
      before = *since;
      found = seat.guest;
    }
  }
  return found;
}

std::vector<std::shared_ptr<Guest>> Crowd::everyone() const {
  std::vector<std::shared_ptr<Guest>> guests;
  guests.reserve(seats_.size());
  for (const auto& entry : seats_) guests.push_back(entry.second.guest);
  return guests;
}

}  // namespace redoubt::http
