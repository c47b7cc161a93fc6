// Boost 1.81 lets one file of a program compile Boost.URL. Later releases have only a library.
#include <boost/version.hpp>

#if BOOST_VERSION < 108200
#include <boost/url/src.hpp>
#endif
