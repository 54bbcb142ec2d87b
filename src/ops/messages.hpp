#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "store/search.hpp"

// What an operator does to messages, whatever the front end.
namespace redoubt::ops {

// The request itself is wrong. The text names the field and the fix.
class BadRequest : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Row ids or message ids, or else a filter.
struct Selection {
  std::vector<std::string> ids;
  store::Filter filter;
};

struct Changed {
  std::int64_t matched = 0;
  std::int64_t changed = 0;
  std::vector<store::Listing> passed_over;  // named by id, but in no state for it
};

// Throws std::runtime_error if there is none, and BadRequest if the id is malformed or ambiguous.
store::Listing find(const store::Search& search, const std::string& id);

// Puts `status` in capitals, and refuses one that this side does not have.
void check_filter(store::Filter& filter, store::Side side);

Changed retry(const store::Session& session, store::Side side, Selection selection, bool dry_run);
Changed replay(const store::Session& session, Selection selection, bool dry_run);
Changed discard(const store::Session& session, Selection selection, bool dry_run);

// Returns the row id.
std::int64_t send(const store::Session& session, const config::Config& config,
                  const Message& message);

}  // namespace redoubt::ops
