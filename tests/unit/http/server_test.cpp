#include <stdexcept>

#include "http/loopback.hpp"

namespace redoubt::http {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class ServerTest : public testing::Test {
 protected:
  // Sends all before it reads anything.
  std::string ask(const std::string& bytes) {
    const RawSocket client(server);
    client.send(bytes);
    return client.read();
  }

  Echo echo;
  Server server{{.host = "127.0.0.1"}, echo};
};

auto refused(const std::string& status) {
  return AllOf(StartsWith("HTTP/1.1 " + status), HasSubstr(R"({"error":")"), EndsWith("\"}"));
}

TEST_F(ServerTest, AnswersRequestsInTurnOnOneConnection) {
  EXPECT_THAT(ask(head("/a?q=1", 1) + "x" + head("/b", 1, "Connection: close\r\n") + "y"),
              AllOf(HasSubstr("[/a x]HTTP/1.1 200 OK"), EndsWith("[/b y]")));
}

TEST_F(ServerTest, ReadsAChunkedBodySentByteByByte) {
  const RawSocket client(server);
  for (const char byte : std::string("POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                                     "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n")) {
    client.send({&byte, 1});
  }
  EXPECT_THAT(client.read("]"), EndsWith("[/a abc]"));
}

TEST_F(ServerTest, InvitesOnlyABodyThatItWillRead) {
  const RawSocket client(server);
  client.send(head("/a", 1, "Expect: 100-continue\r\n"));
  EXPECT_EQ(client.read("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  client.send("x");
  EXPECT_THAT(client.read("]"), EndsWith("[/a x]"));
  EXPECT_THAT(ask(head("/private", 1, "Expect: 100-continue\r\n")), refused("401"));
}

TEST_F(ServerTest, AHeadRequestGetsNoBody) {
  EXPECT_THAT(ask("HEAD /a HTTP/1.0\r\n\r\n"), EndsWith("Content-Length: 5\r\n\r\n"));
}

TEST_F(ServerTest, RefusesWhatIsMalformed) {
  for (const std::string& bytes :
       {std::string("\x16\x03\x01 hello\r\n\r\n"), head("/a", 1, "Content-Length: 2\r\n"),
        head("/a", 1, "Transfer-Encoding: chunked\r\n"),
        std::string("POST /a HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n"),
        std::string("POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n")}) {
    EXPECT_THAT(ask(bytes), refused("400")) << bytes;
  }
}

TEST_F(ServerTest, RefusesABigHead) {
  std::string many;
  while (many.size() < limits::request_head_bytes) many += "A: b\r\n";
  EXPECT_THAT(ask(head("/a", 0, many)), refused("431"));
  EXPECT_THAT(ask("POST /" + std::string(limits::mib, 'a')), refused("431"));
}

TEST_F(ServerTest, RefusesAnOversizedBodyBeforeReadingIt) {
  EXPECT_THAT(ask(head("/a", limits::request_bytes + 1)), refused("413"));
  EXPECT_THAT(ask("POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1000001\r\n"),
              refused("413"));
}

TEST_F(ServerTest, AClientStillSendingSeesItsRefusal) {
  const std::string body(limits::request_bytes + 1, 'x');
  EXPECT_THAT(ask(head("/a", body.size()) + body), refused("413"));
  EXPECT_THAT(ask(head("/private", body.size() - 1) + body), refused("401"));
}

TEST_F(ServerTest, AnExceptionIsA500ThatTellsNothing) {
  echo.before_serving = [](const Request&) { throw std::runtime_error("inner"); };
  EXPECT_THAT(ask(head("/a", 0, "Connection: close\r\n")),
              AllOf(refused("500"), testing::Not(HasSubstr("inner"))));
}

TEST_F(ServerTest, ATakenPortIsExplained) {
  const ServerOptions taken{.host = "127.0.0.1", .port = server.port()};
  EXPECT_THAT([&] { Server(taken, echo); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("change `listen`")));
}

TEST(ServerTime, ASlowRequestGets408AndAnIdleConnectionIsClosed) {
  Echo echo;
  const Server server({.host = "127.0.0.1", .read_time = 50ms, .idle_time = 1s}, echo);
  const RawSocket slow(server);
  const RawSocket idle(server);
  slow.send(head("/a", 2) + "x");
  EXPECT_THAT(slow.read(), refused("408"));
  EXPECT_EQ(idle.read(), "");
}

TEST(ServerStop, AnswersWhatAWorkerHasBegunAndFreesThePort) {
  Echo echo;
  std::promise<void> begun;
  auto server = std::make_unique<Server>(ServerOptions{.host = "127.0.0.1"}, echo);
  const std::uint16_t port = server->port();
  const RawSocket idle(*server);
  const RawSocket client(*server);
  echo.before_serving = [&](const Request&) {
    begun.set_value();
    EXPECT_EQ(idle.read(), "");  // until the server is stopping
  };
  client.send(head("/a", 0));
  begun.get_future().wait();
  server.reset();
  EXPECT_THAT(client.read(), EndsWith("[/a ]"));
  EXPECT_NO_THROW(Server({.host = "127.0.0.1", .port = port}, echo));
}

}  // namespace
}  // namespace redoubt::http
