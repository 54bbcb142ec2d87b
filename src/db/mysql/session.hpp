#pragma once

#include <cstddef>
#include <string>

#include "db/mysql/link.hpp"

namespace redoubt::db::mysql {

// A link with Redoubt's settings, and the means to hold its statements to their time.
class Session {
 public:
  // Connects, or throws an Error that is `away`. `address` outlives the session.
  explicit Session(const Address& address);

  Link& link() { return link_; }
  // Whether it has been closed, or is about to be. Only for outside a transaction.
  [[nodiscard]] bool stale() const;
  void mark_used();

  // The statement that has the server time out those after it.
  [[nodiscard]] std::string timeout_setting(Duration timeout) const;
  // For what the server does not time out: ends the session from a second connection.
  Patience patience(Duration timeout);

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] const std::string& version() const { return version_; }
  [[nodiscard]] std::size_t packet_bytes() const { return packet_bytes_; }

 private:
  void set_up();
  void stop_overdue(Duration timeout);

  const Address& address_;
  Link link_;
  std::string id_;
  std::string fingerprint_;
  std::string version_;
  std::size_t packet_bytes_ = 0;
  Instant used_;
};

}  // namespace redoubt::db::mysql
