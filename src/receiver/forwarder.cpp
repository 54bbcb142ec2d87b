#include "receiver/forwarder.hpp"

#include <fmt/core.h>

#include "core/limits.hpp"
#include "peer/records.hpp"
#include "receiver/ladder.hpp"

namespace redoubt::receiver {

using kafka::Receipt;
using kafka::Record;

void forward(kafka::Cluster& cluster, std::vector<Record> records, kafka::Cluster::Done done) {
  std::vector<Record> bare;
  bare.reserve(records.size());
  for (const Record& record : records) {
    bare.push_back({.topic = record.topic, .key = record.key, .headers = record.headers});
  }
  cluster.produce(std::move(records), [&cluster, bare = std::move(bare),
                                       done = std::move(done)](std::vector<Receipt> receipts) {
    std::vector<Record> again;
    for (std::size_t i = 0; i < bare.size(); ++i) {
      if (receipts[i].result == Receipt::Result::unfit) again.push_back(bare[i]);
    }
    if (again.empty()) return done(std::move(receipts));
    cluster.produce(std::move(again),
                    [receipts, done](const std::vector<Receipt>& seconds) mutable {
                      auto second = seconds.begin();
                      for (Receipt& receipt : receipts) {
                        if (receipt.result == Receipt::Result::unfit) receipt = *second++;
                      }
                      done(std::move(receipts));
                    });
  });
}

// Nothing if the message has moved on meanwhile.
std::optional<Record> Forwarder::record_for(const store::Kept& kept) const {
  const store::InboxRow& row = kept.row;
  const auto ladder = ladder_for(site_.config, row.source, row.topic);
  if (!ladder || row.place.empty()) return std::nullopt;
  peer::Setback setback{.to = ladder->dead(),
                        .origin = row.origin,
                        .reason = row.last_error.value_or(""),
                        .attempts = row.attempts};
  if (row.status == store::InboxStatus::retrying) {
    setback.to = ladder->rung(row.attempts);
    setback.due = site_.seams.clock.wall() + row.wait.value_or(0s) - limits::retry_record_grace;
  } else if (row.status != store::InboxStatus::dead) {
    return std::nullopt;
  }
  return peer::set_back(peer::record_for_receiver(ladder->main, kept.message), setback);
}

void Forwarder::note(const Sent& sent) {
  std::vector<store::InboxRow> done;
  for (std::size_t i = 0; i < sent.rows.size(); ++i) {
    const std::string& place = sent.rows[i].place;
    if (sent.receipts[i].is_acknowledged()) {
      done.push_back(sent.rows[i]);
      site_.alerts.resolve(place, place + " takes records again");
    } else {
      site_.alerts.raise(place,
                         fmt::format("cannot write {}: {}. The inbox keeps its messages, and "
                                     "retries run without it. See `redoubt doctor`",
                                     place, sent.receipts[i].why));
    }
  }
  ledger_.clear_notices(done);
}

Duration Forwarder::step() {
  for (const Sent& sent : sent_.take()) {
    busy_ = false;
    note(sent);
  }
  if (busy_) return 1s;
  std::vector<store::InboxRow> rows;
  std::vector<store::InboxRow> outdated;
  std::vector<Record> records;
  for (store::Kept& kept : ledger_.claim_notices(limits::produce_time + limits::broker_time)) {
    auto record = record_for(kept);
    (record ? rows : outdated).push_back(std::move(kept.row));
    if (record) records.push_back(std::move(*record));
  }
  ledger_.clear_notices(outdated);
  if (rows.empty()) return outdated.empty() ? 1s : 0s;
  busy_ = true;
  kafka::Cluster& cluster = site_.cluster_of(rows.front().source);
  forward(cluster, std::move(records), [sent = sent_, rows](std::vector<Receipt> receipts) {
    sent.put({rows, std::move(receipts)});
  });
  return 1s;
}

}  // namespace redoubt::receiver
