#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace bulkhead::builtins::kafka {

/// The one object of that type and name in this worker. It lives while any task holds it.
template <class T>
std::shared_ptr<T> shared_instance(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<T>> all;
  const std::lock_guard lock(mutex);
  std::erase_if(all, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<T> instance = all[name].lock();
  if (!instance) instance = std::make_shared<T>();
  all[name] = instance;
  return instance;
}

}  // namespace bulkhead::builtins::kafka
