// The root object of a namespace.
//
// The first object that dlmopen loads, with its needed libraries in breadth-first order, becomes
// the namespace's global scope, as a program and its libraries are in the first namespace. So a
// shared object that holds no code and needs every library of a bundle stands in for the program:
// each symbol binds as it would there, and a needed entry that is an absolute path beats whatever
// RPATH a library was built with.
#pragma once

#include <string>
#include <vector>

namespace bulkhead::elf {

struct RootObject {
  std::vector<std::string> needed;
  std::string rpath;   ///< for the needed entries that are not paths
  std::string symbol;  ///< the one export: a variable that holds `pointer`
  const void* pointer;
};

std::string write_root_object(const RootObject& root);

}  // namespace bulkhead::elf
