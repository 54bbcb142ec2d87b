#include <fmt/core.h>

#include "cli/context.hpp"
#include "cli/terminal.hpp"
#include "core/json_writer.hpp"
#include "ops/messages.hpp"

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

}  // namespace

int retry(const Options& options) {
  const Context context(options);
  const ops::Selection selection{options.ids, context.filter()};
  return report(options,
                ops::retry(context.checked_session(), context.side(), selection, options.dry_run),
                "retry", "will be tried again. `redoubt status` shows how it goes.");
}

int discard(const Options& options) {
  const Context context(options);
  if (context.side() == store::Side::inbox) {
    throw ops::BadRequest("this config is a receiver's; run `redoubt discard` at the source");
  }
  const ops::Selection selection{options.ids, context.filter()};
  return report(options, ops::discard(context.checked_session(), selection, options.dry_run),
                "discard", "will be discarded by the running relay, unless already applied.");
}

}  // namespace redoubt::cli
