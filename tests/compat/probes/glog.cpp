// glog: installs its signal handlers, and logs
// debian: libgoogle-glog-dev
// flags: -lglog
// answer: to be or not to be

#include <glog/logging.h>

#include "probe.h"

const char* probe() {
  google::InitGoogleLogging("probe");
  google::InstallFailureSignalHandler();
  std::string message;
  LOG_TO_STRING(INFO, &message) << TEXT;
  return answer("%s", message.c_str());
}
