#pragma once

#include <memory>
#include <string_view>

#include "db/connection.hpp"
#include "db/url.hpp"

// All that the rest of this folder knows of each engine.
namespace redoubt::db {

namespace sqlite {
Address make_address(std::string_view after_scheme);
std::unique_ptr<Connection> open(const Address& address, const Clock& clock);
}  // namespace sqlite

namespace postgres {
Address make_address(const Url& url);
std::unique_ptr<Connection> open(const Address& address);
}  // namespace postgres

namespace mysql {
Address make_address(const Url& url);
std::unique_ptr<Connection> open(const Address& address);
}  // namespace mysql

}  // namespace redoubt::db
