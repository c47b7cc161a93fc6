#include "daemon/api/exchange.hpp"

#include <fmt/core.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>

namespace bulkhead::api {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using Error = boost::system::error_code;
using Patience = std::optional<std::chrono::milliseconds>;

struct Exchange::Parts {
  Address address;
  Patience patience;
  asio::io_context context{1};
  tcp::socket socket{context};
  boost::beast::flat_buffer buffer;
  http::response_parser<http::buffer_body> parser;

  /// Starts an operation with a handler, and waits for it.
  template <class Start>
  Error await(Patience limit, Start start) {
    Error result = asio::error::timed_out;
    start([&](Error error, const auto&) { result = error; });
    context.restart();
    if (limit) context.run_for(*limit);
    if (limit && !context.stopped()) {
      socket.close();
      context.run();
      return asio::error::timed_out;
    }
    context.run();
    return result;
  }

  void check(const Error& error) const {
    if (!error || error == http::error::need_buffer) return;
    throw Unreachable(fmt::format("lost the connection to the daemon at {}: {}", address.text(),
                                  error.message()));
  }
};

Exchange::Exchange(const Address& address, Patience patience)
    : parts_(new Parts{address, patience}) {
  Error error;
  const auto endpoints = tcp::resolver(parts_->context).resolve(address.host, address.port, error);
  if (!error) {
    error = parts_->await(patience.value_or(std::chrono::seconds(10)), [&](auto handler) {
      asio::async_connect(parts_->socket, endpoints, handler);
    });
  }
  if (error) {
    throw Unreachable(
        fmt::format("cannot reach a daemon at {}: {}\n"
                    "  start one with `bulkhead serve`, or name another with --host",
                    address.text(), error.message()));
  }
  parts_->socket.set_option(tcp::no_delay(true));
  parts_->socket.set_option(asio::socket_base::keep_alive(true));
  parts_->parser.body_limit(std::numeric_limits<std::uint64_t>::max());
}

Exchange::~Exchange() = default;

bool Exchange::is_loopback() const {
  return parts_->socket.remote_endpoint().address().is_loopback();
}

void Exchange::send_header(std::string_view method, const std::string& target,
                           const std::string& token, std::uint64_t body_size) {
  send_body(
      fmt::format("{} {} HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\n"
                  "Content-Length: {}\r\nConnection: close\r\n\r\n",
                  method, target, parts_->address.text(), token, body_size));
}

bool Exchange::send_body(std::string_view piece) {
  // If the connection is broken, reading the response will say so.
  Error error;
  if (parts_->socket.available(error) > 0) return false;
  asio::write(parts_->socket, asio::buffer(piece), error);
  return !error;
}

unsigned Exchange::read_header() {
  Parts& parts = *parts_;
  parts.check(parts.await(parts.patience, [&](auto handler) {
    http::async_read_header(parts.socket, parts.buffer, parts.parser, handler);
  }));
  return parts.parser.get().result_int();
}

void Exchange::read_body(const std::function<void(std::string_view)>& take) {
  Parts& parts = *parts_;
  std::string piece(64 << 10, '\0');
  parts.buffer.reserve(piece.size());
  while (!parts.parser.is_done()) {
    parts.parser.get().body() = {piece.data(), piece.size(), true};
    parts.check(parts.await(parts.patience, [&](auto handler) {
      http::async_read_some(parts.socket, parts.buffer, parts.parser, handler);
    }));
    take({piece.data(), piece.size() - parts.parser.get().body().size});
  }
}

}  // namespace bulkhead::api
