#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace redoubt::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

// The first header of that name, in any letter case.
std::optional<std::string_view> find_header(const Headers& headers, std::string_view name);

// A request as a server received it.
struct Request {
  std::string method;
  std::string path;  // without the query
  Headers headers;
  std::string body;
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;
};

}  // namespace redoubt::http
