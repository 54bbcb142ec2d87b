#include <fmt/core.h>

#include <stdexcept>

#include "core/text.hpp"
#include "db/drivers.hpp"

namespace redoubt::db::mysql {
namespace {

using Options = std::map<std::string, std::string>;

// They tune other drivers, or set what Redoubt sets itself.
bool is_harmless(std::string_view folded) {
  return is_one_of(folded, {"allowmultiqueries",
                            "allowpublickeyretrieval",
                            "autoreconnect",
                            "cacheprepstmts",
                            "characterencoding",
                            "charactersetresults",
                            "charset",
                            "collation",
                            "connectioncollation",
                            "connectiontimezone",
                            "defaultcharacterset",
                            "failoverreadonly",
                            "loc",
                            "maxreconnects",
                            "nullcatalogmeanscurrent",
                            "parsetime",
                            "prepstmtcachesize",
                            "prepstmtcachesqllimit",
                            "rewritebatchedstatements",
                            "servertimezone",
                            "sockettimeout",
                            "tcpkeepalive",
                            "tinyint1isbit",
                            "useaffectedrows",
                            "usecursorfetch",
                            "usejdbccomplianttimezoneshift",
                            "uselegacydatetimecode",
                            "useserverprepstmts",
                            "useunicode",
                            "zerodatetimebehavior"});
}

std::string ssl_mode(std::string_view value) {
  const std::string mode = fold_spelling(value);
  if (is_one_of(mode, {"disabled", "disable"})) return "DISABLED";
  if (is_one_of(mode, {"preferred", "prefer"})) return "PREFERRED";
  if (is_one_of(mode, {"required", "require", "trust"})) return "REQUIRED";
  if (mode == "verifyca") return "VERIFY_CA";
  if (is_one_of(mode, {"verifyidentity", "verifyfull"})) return "VERIFY_IDENTITY";
  throw std::invalid_argument(
      "the database URL's `ssl-mode` must be one of DISABLED, PREFERRED, REQUIRED, VERIFY_CA, "
      "VERIFY_IDENTITY");
}

// The switches from before ssl-mode, which wins over them.
struct OlderSwitches {
  std::optional<bool> use;
  bool require = false;
  bool verify_ca = false;
  bool verify_identity = false;

  bool read(const std::string& name, const std::string& value) {
    const std::string folded = fold_spelling(name);
    if (is_one_of(folded, {"usessl", "ssl"})) {
      use = option_flag(name, value);
    } else if (folded == "requiressl") {
      require = option_flag(name, value);
    } else if (folded == "verifyservercertificate") {
      verify_ca = option_flag(name, value);
    } else if (folded == "sslverifyservercert") {
      verify_identity = option_flag(name, value);
    } else {
      return false;
    }
    return true;
  }

  [[nodiscard]] const char* mode(bool has_authority) const {
    if (use == false) return "DISABLED";
    if (verify_identity) return "VERIFY_IDENTITY";
    if (verify_ca || has_authority) return "VERIFY_CA";
    return require || use == true ? "REQUIRED" : "PREFERRED";
  }
};

void add_option(Options& options, const std::string& name, const std::string& value) {
  const std::string folded = fold_spelling(name);
  if (folded == "sslmode") {
    options["ssl-mode"] = ssl_mode(value);
  } else if (is_one_of(folded, {"sslca", "sslcapath", "sslcert", "sslkey", "sslcipher"})) {
    options["ssl-" + folded.substr(3)] = value;
  } else if (folded == "serversslcert") {
    options["ssl-ca"] = value;
  } else if (is_one_of(folded, {"tlsversion", "tlsversions", "enabledtlsprotocols"})) {
    options["tls-version"] = value;
  } else if (is_one_of(folded, {"socket", "unixsocket", "localsocket"})) {
    options["socket"] = value;
  } else if (folded == "connecttimeout") {
    // JDBC counts milliseconds. Zero would mean no deadline.
    const std::int64_t count = option_count(name, value);
    const std::int64_t seconds = name == "connectTimeout" ? (count + 999) / 1000 : count;
    if (seconds > 0) options["connect_timeout"] = std::to_string(seconds);
  } else if (!is_harmless(folded)) {
    throw std::invalid_argument(
        fmt::format("the database URL has the unknown option `{}`; MySQL takes ssl-mode, ssl-ca, "
                    "ssl-capath, ssl-cert, ssl-key, ssl-cipher, tls-version, socket and "
                    "connect_timeout",
                    name));
  }
}

}  // namespace

Address make_address(const Url& url) {
  if (url.hosts.size() > 1) {
    throw std::invalid_argument(
        "a MySQL URL takes one host; name the primary, or a router in front of it");
  }
  if (url.database.empty()) {
    throw std::invalid_argument(
        "the database URL names no database; write mysql://USER@HOST/DATABASE");
  }
  Address address{.engine = Engine::mysql, .password = url.password, .shown = url.shown()};
  const Url::Host host = url.hosts.empty() ? Url::Host{} : url.hosts.front();
  Options& options = address.options;
  options = {{"host", host.name.empty() ? "localhost" : host.name},
             {"port", host.port.empty() ? "3306" : host.port},
             {"user", url.user},
             {"database", url.database}};
  OlderSwitches switches;
  for (const auto& [name, value] : url.options) {
    if (!switches.read(name, value)) add_option(options, name, value);
  }
  std::erase_if(options, [](const auto& option) { return option.second.empty(); });

  const bool has_authority = options.contains("ssl-ca") || options.contains("ssl-capath");
  options.try_emplace("ssl-mode", switches.mode(has_authority));
  if (options["ssl-mode"] == "VERIFY_CA" && !has_authority) {
    throw std::invalid_argument(
        "ssl-mode=VERIFY_CA needs the authority's certificate; add ssl-ca=FILE to the database "
        "URL");
  }
  if (options.contains("socket")) address.shown += "?socket=" + text::printable(options["socket"]);
  return address;
}

}  // namespace redoubt::db::mysql
