#include <fmt/core.h>

#include "cli/context.hpp"
#include "cli/terminal.hpp"
#include "core/json_writer.hpp"
#include "ops/messages.hpp"
#include "ops/pauses.hpp"

namespace redoubt::cli {
namespace {

// Naming a message that cannot be changed is a failure, so that a script notices.
int report(const Options& options, const ops::Changed& changed, std::string_view verb,
           std::string_view sequel) {
  for (const store::Listing& row : changed.passed_over) {
    const bool flagged = row.discard && row.status != "DISCARDED" && row.status != "CONFIRMED";
    fmt::print(stderr, "redoubt: cannot {} message {}: it is {}\n", verb, row.id.row,
               flagged ? "being discarded" : row.status);
  }
  if (options.json) {
    json::Writer out;
    out.open('{').member("matched", changed.matched).member("changed", changed.changed);
    print(out.name("dry_run").boolean(options.dry_run).close('}').take());
  } else if (options.dry_run) {
    print(fmt::format("Would {} {}. Nothing was changed.", verb,
                      counted(changed.matched, "message")));
  } else if (changed.changed == 0) {
    const bool only_dead = verb == "retry" && options.ids.empty() && !options.filter.status;
    print(fmt::format("Nothing to {}.{}", verb,
                      only_dead ? " Without --status, filters take only DEAD messages." : ""));
  } else {
    print(fmt::format("{} {}", counted(changed.changed, "message"), sequel));
  }
  return changed.passed_over.empty() ? 0 : 1;
}

int set_paused(const Options& options, bool paused) {
  const Context context(options);
  const bool changed = ops::set_paused(context.checked_session(), context.config(), context.side(),
                                       options.topic, paused, options.dry_run);
  if (options.json) {
    json::Writer out;
    out.open('{').member("topic", options.topic).name("paused").boolean(paused);
    print(out.name("changed")
              .boolean(changed && !options.dry_run)
              .name("dry_run")
              .boolean(options.dry_run)
              .close('}')
              .take());
  } else if (!changed) {
    print(paint(
        fmt::format("Topic {} is {}.", options.topic, paused ? "paused already" : "not paused")));
  } else if (options.dry_run) {
    print(paint(fmt::format("Would {} topic {}. Nothing was changed.", paused ? "pause" : "resume",
                            options.topic)));
  } else {
    print(paint(
        paused ? fmt::format("Topic {0} is paused, and its messages wait for `redoubt resume {0}`.",
                             options.topic)
               : fmt::format("Topic {} flows again.", options.topic)));
  }
  return 0;
}

}  // namespace

int pause(const Options& options) { return set_paused(options, true); }

int resume(const Options& options) { return set_paused(options, false); }

int replay(const Options& options) {
  const Context context(options);
  context.require_source("replay");
  const ops::Selection selection{options.ids, context.filter()};
  return report(options, ops::replay(context.checked_session(), selection, options.dry_run),
                "replay",
                "will be sent again. Afterwards run `redoubt reconcile`; `redoubt list --error "
                "'too old'` finds "
                "any that the receiver has purged.");
}

int retry(const Options& options) {
  const Context context(options);
  const ops::Selection selection{options.ids, context.filter()};
  return report(options,
                ops::retry(context.checked_session(), context.side(), selection, options.dry_run),
                "retry", "will be tried again. `redoubt status` shows how it goes.");
}

int discard(const Options& options) {
  const Context context(options);
  context.require_source("discard");
  const ops::Selection selection{options.ids, context.filter()};
  return report(options, ops::discard(context.checked_session(), selection, options.dry_run),
                "discard", "will be discarded by the running relay, unless already applied.");
}

}  // namespace redoubt::cli
