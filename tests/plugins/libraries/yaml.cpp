#include <yaml-cpp/yaml.h>

#include "exercise.hpp"

std::string work_with_library() {
  EXPECT(YAML::Load(YAML::Dump(YAML::Load("a: [1, 2.5]")))["a"][1].as<double>() == 2.5);
  try {
    YAML::Load("a: [");
  } catch (const YAML::ParserException&) {
    return "parsed";
  }
  throw std::runtime_error("the library's exception did not arrive");
}
