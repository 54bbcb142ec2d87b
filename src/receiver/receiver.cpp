#include "receiver/receiver.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "log/log.hpp"
#include "receiver/applier.hpp"

namespace redoubt::receiver {
namespace {

// A wake misses a row that is parked at the same moment, so each question looks at the link again.
bool wake_missed(const store::Inbox& inbox, const std::string& source,
                 const store::Snapshot& asked) {
  std::vector<MessageId> links;
  for (const auto& [id, row] : asked.rows) {
    if (row.after && !row.wait && !asked.rows.contains(*row.after)) links.push_back(*row.after);
  }
  const store::Snapshot others = links.empty() ? store::Snapshot{} : inbox.look(source, links);
  std::vector<MessageId> settled;
  for (const auto& [id, row] : asked.rows) {
    if (!row.after || row.wait) continue;
    if (asked.has_settled(row.topic, *row.after) || others.has_settled(row.topic, *row.after)) {
      settled.push_back(*row.after);
    }
  }
  inbox.wake(source, settled);
  return !settled.empty();
}

}  // namespace

Receiver::Receiver(const config::Config& config, const peer::Seams& seams,
                   const store::Connect& connect, alert::Alerts& alerts)
    : site_(config, seams, connect, alerts), pool_(connect) {
  site_.bells = {reviver_.bell(), soloist_.bell(), caller_.bell()};
}

std::vector<Loop*> Receiver::loops() { return {&reviver_, &soloist_, &caller_, &site_.callbacks}; }

template <typename Work>
std::vector<Answer> Receiver::with_session(Work work) {
  try {
    return pool_.with(work);
  } catch (const db::Error& error) {
    if (error.kind == db::Error::Kind::away) {
      site_.alerts.database_away(error.what());
    } else {
      log::warn("cannot use the inbox: {}", error.what());
    }
    // Only a rejected statement may be the doing of one message, which a 500 lets the relay find.
    throw peer::Refusal(error.kind == db::Error::Kind::rejected ? 500 : 503,
                        fmt::format("the receiver's database: {}", error.what()));
  }
}

std::vector<Answer> Receiver::accept(const std::string& source, std::vector<Message> messages) {
  std::vector<MessageId> ids;
  std::vector<Job> jobs;
  jobs.reserve(messages.size());
  for (Message& message : messages) {
    const bool own_name = message.source == (source == config::local ? site_.config.name : source);
    if (!own_name) throw peer::Refusal(403, "an event's source must be the sender, " + source);
    if (!site_.roster.may_write(source, message.topic)) {
      throw peer::Refusal(403, not_allowed(source, message.topic));
    }
    ids.push_back(message.id);
    message.source = source;
    jobs.push_back({.message = std::move(message)});
  }
  return with_session([&](const store::Session& session) {
    Applier(site_, session).run(jobs);
    std::vector<Answer> answers;
    answers.reserve(ids.size());
    for (const MessageId& id : ids) {
      // The last copy of an id has the last word.
      const auto end =
          std::ranges::upper_bound(jobs, id, {}, [](const Job& job) { return job.message.id; });
      answers.push_back(std::prev(end)->answer);
    }
    return answers;
  });
}

std::vector<Answer> Receiver::ask(const std::string& source, peer::Question question) {
  std::erase_if(question.floors, [&](const auto& floor) {
    return !site_.config.handlers.contains(floor.first) ||
           !site_.roster.may_write(source, floor.first);
  });
  return with_session([&](const store::Session& session) {
    const store::Inbox inbox(session);
    inbox.save_floors(source, question.floors);
    const store::Snapshot snapshot = inbox.look(source, question.ids);
    if (wake_missed(inbox, source, snapshot)) site_.stir();
    std::vector<Answer> answers;
    for (const MessageId& id : question.ids) {
      const auto row = snapshot.rows.find(id);
      answers.push_back(row == snapshot.rows.end() ? Answer{.id = id} : answer_for(row->second));
    }
    return answers;
  });
}

void Receiver::serve_on(peer::Api& api) {
  peer::Operation operation;
  for (const auto& [name, source] : site_.config.sources) operation.senders[name] = source.keys;
  operation.serve = [this](const std::string& source, std::string_view body) {
    return peer::encode_answers(accept(source, peer::decode_batch(body, site_.config.max_payload)));
  };
  api.add("messages", operation);
  operation.serve = [this](const std::string& source, std::string_view body) {
    return peer::encode_answers(ask(source, peer::decode_question(body)));
  };
  api.add("status", operation);
}

}  // namespace redoubt::receiver
