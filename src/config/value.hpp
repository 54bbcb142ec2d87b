#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/document.hpp"
#include "config/suggestion.hpp"

namespace redoubt::config {

// A view of one value in a Document. Reading it as what it is not throws Error.
class Value {
 public:
  Value(Document& document, const Node& node) : document_(&document), node_(&node) {}

  [[nodiscard]] Document& document() const { return *document_; }
  [[nodiscard]] const std::string& key() const { return node_->key; }
  [[nodiscard]] bool is(Node::Kind kind) const { return node_->kind == kind; }
  [[nodiscard]] bool is_root() const { return node_->parent == nullptr; }
  // topics."order.created".to
  [[nodiscard]] std::string path() const;
  // FILE:LINE
  [[nodiscard]] std::string where() const;
  // For messages: as in the file, so with nothing substituted. Not for a key that holds a secret.
  [[nodiscard]] std::string written() const;

  // With ${…} filled in.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] std::size_t count(std::size_t most) const;  // from 1
  [[nodiscard]] double real(double least, double most) const;
  // The position of the text among `choices`.
  [[nodiscard]] std::size_t choice(const NameList& choices) const;
  // A list's items; anything else is a list of one.
  [[nodiscard]] std::vector<Value> items() const;
  // A table's values.
  [[nodiscard]] std::vector<Value> members() const;

  // "FILE:LINE: `PATH` complaint", where the complaint goes on to give the fix.
  [[noreturn]] void fail(std::string_view complaint) const;
  // "FILE:LINE: message"
  [[noreturn]] void fail_with(std::string_view message) const;
  // The fix, if this is a top-level key that strayed below a [table], or the tail of a dotted name
  // that lacks its quotes.
  [[nodiscard]] std::optional<std::string> fix_for_position() const;

 private:
  void expect(Node::Kind kind, std::string_view wanted) const;
  [[nodiscard]] std::vector<Value> children() const;

  Document* document_;
  const Node* node_;
};

}  // namespace redoubt::config
