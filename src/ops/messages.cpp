#include "ops/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "core/text.hpp"
#include "store/inbox.hpp"
#include "store/outbox.hpp"

namespace redoubt::ops {
namespace {

using store::Listing;
using store::Side;
using Listings = std::vector<Listing>;

struct Action {
  std::function<bool(const Listing&)> applies;
  std::function<std::int64_t(const Listings&)> perform;
};

store::Outbox::Ids row_ids(const Listings& listings) {
  store::Outbox::Ids ids;
  for (const Listing& listing : listings) ids.push_back(listing.id.row);
  return ids;
}

bool is_open_in_outbox(const Listing& listing) {
  return !listing.discard && listing.status != "CONFIRMED" && listing.status != "DISCARDED";
}

// A page at a time and oldest first, so that no lock is held long and a key's head comes first.
Changed change(const store::Search& search, const Selection& selection, const Action& action,
               bool dry_run) {
  Changed total;
  const auto take = [&](Listings page) {
    std::erase_if(page, std::not_fn(action.applies));
    total.matched += std::ssize(page);
    if (!dry_run && !page.empty()) total.changed += action.perform(page);
  };
  if (!selection.ids.empty()) {
    Listings named;
    for (const std::string& id : selection.ids) {
      Listing listing = find(search, id);
      if (std::ranges::find(named, listing.id, &Listing::id) != named.end()) continue;
      (action.applies(listing) ? named : total.passed_over).push_back(std::move(listing));
    }
    take(std::move(named));
    return total;
  }
  for (Listings page = search.page(selection.filter, {}); !page.empty();) {
    const Listing last = page.back();
    take(std::move(page));
    page = search.page(selection.filter, last);
  }
  return total;
}

void check_selection(Selection& selection, Side side) {
  if (selection.ids.empty() == selection.filter.empty()) {
    throw BadRequest(selection.ids.empty()
                         ? "say which messages: ids, or a filter such as --status DEAD"
                         : "give ids or filters, not both");
  }
  check_filter(selection.filter, side);
}

}  // namespace

Listing find(const store::Search& search, const std::string& id) {
  const auto whole = MessageId::parse(id);
  const auto row = whole ? whole->row : text::to_integer(id);
  if (!row) {
    throw BadRequest(fmt::format(
        "\"{}\" is not an id; give a row id such as 42, or find one with `redoubt list --key KEY`",
        id));
  }
  Listings found = search.by_row(*row);
  if (whole) std::erase_if(found, [&](const Listing& listing) { return listing.id != *whole; });
  if (found.empty()) {
    throw std::runtime_error(fmt::format("there is no message {}; `redoubt list` finds them", id));
  }
  if (found.size() == 1) return std::move(found.front());
  std::vector<std::string> choices;
  for (const Listing& listing : found) {
    choices.push_back(fmt::format("{} from {}", listing.id.text(), listing.source.value_or("")));
  }
  throw BadRequest(fmt::format("several messages have row id {}; give one of their ids: {}", *row,
                               fmt::join(choices, ", ")));
}

void check_filter(store::Filter& filter, Side side) {
  if (!filter.status) return;
  using Words = std::span<const std::string_view>;
  const Words words =
      side == Side::outbox ? Words(store::status_names.words) : store::inbox_status_names.words;
  const auto word = std::ranges::find(words, text::lower(*filter.status), text::lower);
  if (word == words.end()) {
    throw BadRequest(fmt::format("--status: \"{}\" is not a status; use one of {}", *filter.status,
                                 fmt::join(words, ", ")));
  }
  filter.status = *word;
}

Changed retry(const store::Session& session, Side side, Selection selection, bool dry_run) {
  check_selection(selection, side);
  if (!selection.filter.status) selection.filter.status = "DEAD";
  const Action in_outbox{is_open_in_outbox, [&](const Listings& page) {
                           return store::Outbox(session).retry(row_ids(page));
                         }};
  const Action in_inbox{[](const Listing& listing) {
                          return listing.status == "DEAD" || listing.status == "RETRYING" ||
                                 listing.status == "STALLED";
                        },
                        [&](const Listings& page) {
                          return std::ranges::count_if(page, [&](const Listing& listing) {
                            return store::Inbox(session).retry(listing.source.value_or(""),
                                                               listing.id);
                          });
                        }};
  return change({session, side}, selection, side == Side::outbox ? in_outbox : in_inbox, dry_run);
}

Changed replay(const store::Session& session, Selection selection, bool dry_run) {
  check_selection(selection, Side::outbox);
  if (selection.filter.status.value_or("CONFIRMED") != "CONFIRMED") {
    throw BadRequest("--status: only CONFIRMED messages can be replayed; `retry` takes the others");
  }
  selection.filter.status = "CONFIRMED";
  const Action action{
      [](const Listing& listing) { return listing.status == "CONFIRMED"; },
      [&](const Listings& page) { return store::Outbox(session).replay(row_ids(page)); }};
  return change({session, Side::outbox}, selection, action, dry_run);
}

Changed discard(const store::Session& session, Selection selection, bool dry_run) {
  check_selection(selection, Side::outbox);
  const Action action{is_open_in_outbox, [&](const Listings& page) {
                        return store::Outbox(session).discard(row_ids(page));
                      }};
  return change({session, Side::outbox}, selection, action, dry_run);
}

std::int64_t send(const store::Session& session, const config::Config& config,
                  const Message& message) {
  if (!text::is_topic(message.topic)) throw BadRequest("a topic is 1 to 128 of A-Z a-z 0-9 . _ -");
  for (const auto& problem : {size_problem(message.payload.size(), config.max_payload, 0),
                              label_problem(message), payload_problem(message.payload)}) {
    if (problem) throw BadRequest(*problem);
  }
  const auto type = message.type.empty() ? std::nullopt : std::optional(message.type);
  return store::Outbox(session).insert(message.topic, message.key, type, message.payload);
}

}  // namespace redoubt::ops
