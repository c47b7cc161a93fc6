#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include "exercise.hpp"

/// An asynchronous look-up takes Asio through its resolver thread.
std::string work_with_library() {
  namespace asio = boost::asio;
  using asio::ip::tcp;
  asio::io_context context;
  tcp::acceptor acceptor(context, {asio::ip::address_v4::loopback(), 0});
  tcp::socket client(context);
  tcp::resolver resolver(context);
  std::string received(4, '\0');
  resolver.async_resolve(tcp::v4(), "localhost", std::to_string(acceptor.local_endpoint().port()),
                         [&](auto error, const auto& found) {
                           EXPECT(!error);
                           client.connect(*found.begin());
                           asio::async_read(client, asio::buffer(received), [](auto, auto) {});
                         });
  acceptor.async_accept(
      [](auto, tcp::socket server) { asio::write(server, asio::buffer("ping", 4)); });
  context.run();
  EXPECT(received == "ping");
  return std::to_string(BOOST_VERSION);
}
