#pragma once

#include "peer/api.hpp"
#include "reconcile/protocol.hpp"
#include "reconcile/scanner.hpp"
#include "store/pool.hpp"

namespace redoubt::reconcile {

// The receiver's end. It only reads. Thread-safe.
class Responder {
 public:
  explicit Responder(Site site) : site_(std::move(site)), pool_(site_.connect) {}

  // Throws peer::Refusal.
  std::string serve(const std::string& source, std::string_view request);
  void serve_on(peer::Api& api);

  [[nodiscard]] Loop& scanner() { return scanner_; }

 private:
  void answer(const std::string& source, const Body& request, json::Writer& out);
  void census(const std::string& source, const Body& request, json::Writer& out);
  void read(const std::string& source, const Body& request, json::Writer& out);
  [[nodiscard]] const config::Query& query_for(const std::string& source,
                                               const Body& request) const;

  Site site_;
  store::Pool pool_;
  Scanner scanner_{site_};
};

}  // namespace redoubt::reconcile
