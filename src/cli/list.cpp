#include <fmt/format.h>

#include "cli/context.hpp"
#include "cli/terminal.hpp"
#include "core/json_writer.hpp"
#include "core/text.hpp"
#include "ops/messages.hpp"
#include "ops/peers.hpp"
#include "relay/rulings.hpp"

namespace redoubt::cli {
namespace {

using store::Listing;

// A relay writes this reason down too, but none need be running.
Listing explained(Listing row, const config::Config& config) {
  if (!row.source && row.status == "PENDING" && !config.topics.contains(row.topic)) {
    row.last_error = relay::unconfigured_reason(row.topic);
  }
  return row;
}

std::string status_of(const Listing& row) {
  const bool flagged =
      row.discard && !row.source && row.status != "DISCARDED" && row.status != "CONFIRMED";
  return flagged ? row.status + " (discarding)" : row.status;
}

void write_members(json::Writer& out, const Listing& row, const config::Config& config) {
  out.member("id", row.id.row).member("message_id", row.id.text());
  out.member("source", row.source.value_or(config.name)).member("topic", row.topic);
  out.member("key", row.key).member("type", row.type).member("destination", row.destination);
  out.member("status", row.status).member("attempts", row.attempts);
  out.member("generation", row.generation).name("discard").boolean(row.discard);
  out.member("created_at", rfc3339(from_micros(row.id.created)));
  out.member("updated_at", rfc3339(row.updated_at));
  out.member("next_attempt_at",
             row.next_attempt_at ? std::optional(rfc3339(*row.next_attempt_at)) : std::nullopt);
  out.member("last_error", row.last_error).member("place", row.place);
}

void print_story(const Listing& row, const store::Story& story,
                 const std::optional<ops::FarSide>& far) {
  std::vector<std::vector<Cell>> lines;
  const auto add = [&](const char* label, const std::optional<std::string>& text,
                       Tone tone = Tone::plain) {
    if (text) lines.push_back({{label, Tone::faint}, {*text, tone}});
  };
  add("message", fmt::format("{} ({})", row.id.row, row.id.text()), Tone::strong);
  add("status", status_of(row), tone_of_status(row.status));
  add("last error", row.last_error, Tone::bad);
  add("place", row.place);
  add("source", row.source);
  add("topic", row.topic);
  add("key", row.key);
  add("type", row.type);
  add("destination", row.destination);
  add("attempts",
      fmt::format("{} failed {}", row.attempts, row.source ? "in its handler" : "in sending"));
  if (row.generation > 0) add("retried", counted(row.generation, "time") + " by an operator");
  add("created", brief(from_micros(row.id.created)));
  add("updated", brief(row.updated_at));
  if (row.next_attempt_at) {
    const bool asks = !row.source && row.status != "PENDING";
    add(asks ? "next check" : "next try", brief(*row.next_attempt_at));
  }
  if (far) {
    add("other side",
        fmt::format("{}: {}{}", far->name, far->status, far->reason ? ": " + *far->reason : ""),
        tone_of_status(far->status));
  }
  if (story.waits_for) add("waits for", fmt::format("message {}", *story.waits_for), Tone::warning);
  if (story.behind > 0) {
    add("behind it", fmt::format("{}: {}{}", counted(story.behind, "message"),
                                 fmt::join(story.first_behind, ", "),
                                 story.behind > std::ssize(story.first_behind) ? ", ..." : ""));
  }
  add("headers", story.headers);
  add("payload", story.payload);
  print_table(lines);
  if (row.status != "DEAD" || row.discard) return;
  print(fmt::format("\nAfter a fix, `redoubt retry {0}`. To drop it, `redoubt discard {0}`{1}.",
                    row.id.row, row.source ? " at the source" : ""));
}

}  // namespace

int list(const Options& options) {
  const Context context(options);
  const store::Filter filter = context.filter();
  std::vector<Listing> rows =
      store::Search(context.checked_session(), context.side()).latest(filter, options.limit + 1);
  const bool more = rows.size() > options.limit;
  if (more) rows.pop_back();
  for (Listing& row : rows) row = explained(std::move(row), context.config());

  if (options.json) {
    json::Writer out;
    out.open('{').name("messages").open('[');
    for (const Listing& row : rows) {
      write_members(out.open('{'), row, context.config());
      out.close('}');
    }
    print(out.close(']').name("more").boolean(more).close('}').take());
    return 0;
  }
  if (rows.empty()) {
    print("No messages match.");
    return 0;
  }
  std::vector<std::vector<Cell>> table(1);
  for (const std::string title :
       {"ID", "CREATED", "TOPIC", "KEY", "TYPE", "STATUS", "ATTEMPTS", "LAST ERROR"}) {
    table[0].push_back({title, Tone::strong, title == "ID" || title == "ATTEMPTS"});
  }
  for (const Listing& row : rows) {
    table.push_back({{std::to_string(row.id.row), Tone::plain, true},
                     {brief(from_micros(row.id.created)), Tone::faint},
                     {row.topic},
                     {text::printable(row.key.value_or("-"), 48)},
                     {text::printable(row.type.value_or("-"), 32)},
                     {status_of(row), tone_of_status(row.status)},
                     {std::to_string(row.attempts), Tone::plain, true},
                     {text::printable(row.last_error.value_or(""), 100)}});
  }
  print_table(table);
  if (more) print(paint("There are more: narrow the filters, or raise --limit.", Tone::faint));
  return 0;
}

int show(const Options& options) {
  Context context(options);
  const store::Search search(context.checked_session(), context.side());
  Listing row = explained(ops::find(search, options.ids.at(0)), context.config());
  store::Story story = search.story(row);
  if (row.status == "CONFIRMED" || row.status == "APPLIED") story = {story.payload, story.headers};
  const auto far = row.source
                       ? std::nullopt
                       : ops::far_side(context.seams(), context.config(), context.session(), row);
  if (far && !far->place.empty()) row.place = far->place;
  if (!options.json) {
    print_story(row, story, far);
    return 0;
  }
  json::Writer out;
  write_members(out.open('{'), row, context.config());
  out.member("payload", story.payload).member("headers", story.headers);
  out.member("waits_for", story.waits_for);
  out.name("behind").open('{').member("count", story.behind).name("ids").open('[');
  for (const std::int64_t id : story.first_behind) out.value(id);
  out.close(']').close('}').name("receiver");
  if (far) {
    out.open('{').member("name", far->name).member("status", far->status);
    out.member("reason", far->reason).close('}');
  } else {
    out.raw("null");
  }
  print(out.close('}').take());
  return 0;
}

}  // namespace redoubt::cli
