#include "store/alert_board.hpp"

#include "core/limits.hpp"
#include "core/text.hpp"

namespace redoubt::store {
namespace {

// The owner of the row that says a trouble was told.
const std::string everyone;

Arg subject_of(const std::string& subject) {
  return {"subject", text::printable_ascii(subject, 500)};
}

}  // namespace

bool AlertBoard::add(const std::string& subject, const std::string& owner,
                     const std::string& text) const try {
  return session_
             .run("alerts_add",
                  {subject_of(subject), {"owner", owner}, {"text", session_.storable(text)}})
             .matched > 0;
} catch (const db::Error& error) {
  if (error.kind != db::Error::Kind::duplicate) throw;
  return false;
}

void AlertBoard::see(const std::string& subject) const {
  if (session_.run("alerts_touch", {subject_of(subject), {"owner", owner_}}).matched == 0) {
    std::ignore = add(subject, owner_, "");
  }
}

void AlertBoard::unsee(const std::string& subject) const {
  session_.run("alerts_remove", {subject_of(subject), {"owner", owner_}});
}

void AlertBoard::forget_unseen(Duration age) const {
  session_.run("alerts_forget", {{"ago", -age.count()}});
}

bool AlertBoard::post(const std::string& subject, const std::string& text) const {
  return session_.run("alerts_find", {subject_of(subject), {"watchers", 0}}).rows.empty() &&
         add(subject, everyone, text);
}

void AlertBoard::set_sending(const std::string& subject, bool still) const {
  session_.run("alerts_sending", {subject_of(subject), {"still", db::Value::boolean(still)}});
}

bool AlertBoard::adopt_unsent(const std::string& subject, Duration age) const {
  return session_.run("alerts_adopt", {subject_of(subject), {"ago", -age.count()}}).matched > 0;
}

bool AlertBoard::retell(const Trouble& trouble, std::int64_t count) const {
  return session_
             .run("alerts_retell",
                  {subject_of(trouble.subject), {"was", trouble.told}, {"told", count}})
             .matched > 0;
}

bool AlertBoard::take_down(const std::string& subject) const {
  return session_.run("alerts_find", {subject_of(subject), {"watchers", 1}}).rows.empty() &&
         session_.run("alerts_remove", {subject_of(subject), {"owner", everyone}}).matched > 0;
}

std::vector<Trouble> AlertBoard::posted() const {
  std::vector<Trouble> troubles;
  for (db::Row& row : session_.run("alerts_posted", {{"limit", count(limits::open_alerts)}}).rows) {
    Cells cells(row);
    troubles.push_back({.subject = cells.text(),
                        .text = cells.text(),
                        .since = from_micros(cells.integer()),
                        .unsent_for = cells.maybe_duration(),
                        .told = cells.integer()});
  }
  return troubles;
}

}  // namespace redoubt::store
