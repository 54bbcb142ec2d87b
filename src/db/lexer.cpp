#include "db/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace redoubt::db {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool in_name(char c) {
  return is_letter(c) || is_digit(c) || static_cast<unsigned char>(c) >= 0x80;
}
bool in_word(char c) { return in_name(c) || c == '$'; }
char upper(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }

}  // namespace

bool Token::is(std::string_view wanted) const {
  return (kind == Kind::word || kind == Kind::symbol) &&
         std::equal(text.begin(), text.end(), wanted.begin(), wanted.end(),
                    [](char mine, char theirs) { return upper(mine) == theirs; });
}

Token Lexer::next() {
  using enum Token::Kind;
  if (start_ >= sql_.size()) return {};
  const char first = at(start_);
  std::size_t stop = start_ + 1;

  if (is_space(first)) {
    while (is_space(at(stop))) ++stop;
    return take(space, stop);
  }
  if (starts_line_comment()) {
    const char* line_ends = engine_ == Engine::postgres ? "\r\n" : "\n";
    return take(line_comment, std::min(sql_.find_first_of(line_ends, start_), sql_.size()));
  }
  if (first == '/' && at(stop) == '*') {
    const std::string_view rest = sql_.substr(start_ + 2);
    const bool runs = engine_ == Engine::mysql && (rest.starts_with('!') || rest.starts_with("M!"));
    return take(runs ? executable_comment : block_comment, end_of_block_comment());
  }
  if (const std::size_t closed = end_of_quoted(); closed != none) return take(quoted, closed);
  if (in_word(first)) {
    while (in_word(at(stop))) ++stop;
    return take(word, stop);
  }
  if (starts_placeholder()) return take(placeholder, end_of_placeholder());
  return take(symbol, first == ':' && at(stop) == ':' ? stop + 1 : stop);
}

Token Lexer::next_significant() {
  Token token = next();
  while (token.blank()) token = next();
  return token;
}

bool Lexer::starts_line_comment() const {
  const bool dashes = at(start_) == '-' && at(start_ + 1) == '-';
  if (engine_ != Engine::mysql) return dashes;
  return at(start_) == '#' || (dashes && static_cast<unsigned char>(at(start_ + 2)) <= ' ');
}

bool Lexer::starts_placeholder() const {
  if (at(start_) != ':' || !is_letter(at(start_ + 1))) return false;
  if (start_ == 0) return true;
  // Straight after an operand, a colon belongs to a slice or a label.
  const char before = at(start_ - 1);
  const bool closes = before == ')' || before == ']' || before == '"';
  return !in_word(before) && !(engine_ == Engine::postgres && closes);
}

std::size_t Lexer::end_of_block_comment() const {
  int depth = 1;
  for (std::size_t i = start_ + 2; i < sql_.size(); ++i) {
    if (at(i) == '*' && at(i + 1) == '/') {
      if (--depth == 0) return i + 2;
      ++i;
    } else if (engine_ == Engine::postgres && at(i) == '/' && at(i + 1) == '*') {
      ++depth;
      ++i;
    }
  }
  never_closed("comment");
}

std::size_t Lexer::end_of_quoted() const {
  const char first = at(start_);
  if (first == '\'' || first == '"') return end_of_quote(start_, engine_ == Engine::mysql);
  if (engine_ == Engine::postgres) {
    if (upper(first) == 'E' && at(start_ + 1) == '\'') return end_of_quote(start_ + 1, true);
    return first == '$' ? end_of_dollar_quote() : none;
  }
  if (first == '`') return end_of_quote(start_, false);
  if (first != '[' || engine_ != Engine::sqlite) return none;
  const std::size_t close = sql_.find(']', start_);
  if (close == none) never_closed("bracket");
  return close + 1;
}

std::size_t Lexer::end_of_quote(std::size_t open, bool backslashes) const {
  const char quote = at(open);
  for (std::size_t i = open + 1; i < sql_.size(); ++i) {
    const bool escapes = (backslashes && at(i) == '\\') || (at(i) == quote && at(i + 1) == quote);
    if (escapes) {
      ++i;
    } else if (at(i) == quote) {
      return i + 1;
    }
  }
  never_closed("quote");
}

std::size_t Lexer::end_of_dollar_quote() const {
  std::size_t stop = start_ + 1;
  if (is_digit(at(stop))) return none;
  while (in_name(at(stop))) ++stop;
  if (at(stop) != '$') return none;
  const std::string_view tag = sql_.substr(start_, stop + 1 - start_);
  const std::size_t close = sql_.find(tag, stop + 1);
  if (close == none) never_closed("dollar quote");
  return close + tag.size();
}

std::size_t Lexer::end_of_placeholder() const {
  std::size_t stop = start_ + 1;
  while (is_letter(at(stop)) || is_digit(at(stop))) ++stop;
  // Header names have hyphens; anywhere else a hyphen is a minus.
  const bool hyphens = sql_.substr(start_, stop - start_) == ":headers";
  while (at(stop) == '.' && in_name(at(stop + 1))) {
    ++stop;
    while (in_name(at(stop)) || (hyphens && at(stop) == '-' && in_name(at(stop + 1)))) ++stop;
  }
  return stop;
}

void Lexer::never_closed(std::string_view what) const {
  const std::string_view before = sql_.substr(0, start_);
  throw std::invalid_argument(fmt::format("the {} that opens on line {} of the SQL is never closed",
                                          what,
                                          std::count(before.begin(), before.end(), '\n') + 1));
}

Token Lexer::take(Token::Kind kind, std::size_t end) {
  const Token token{kind, sql_.substr(start_, end - start_)};
  start_ = end;
  return token;
}

std::vector<Token> significant_tokens(Engine engine, std::string_view sql) {
  std::vector<Token> tokens;
  Lexer lexer(engine, sql);
  for (Token token = lexer.next(); token.kind != Token::Kind::end; token = lexer.next()) {
    if (!token.blank()) tokens.push_back(token);
  }
  return tokens;
}

}  // namespace redoubt::db
