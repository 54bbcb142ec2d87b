#include "core/json.hpp"
#include "core/text.hpp"
#include "http/server.hpp"

namespace redoubt::http {

Response refusal(int status, std::string_view why) {
  return {.status = status,
          .headers = {{"Content-Type", "application/json"}},
          .body = R"({"error":)" + json::quote(text::printable(why)) + "}"};
}

}  // namespace redoubt::http
