// Only for Catch2 2. Version 3 comes with a main of its own.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
