// Turns `bundle:` into a list of files.
//
// Packages keep their relative paths. Other libraries go to _lib/NAMESPACE/NAME, side by side, and
// attachments to _files/ID/.
#pragma once

#include "config/bundle_spec.hpp"
#include "daemon/bundle/contents.hpp"

namespace bulkhead::bundle {

/// The result has no digests yet, and is usable only if no fault was added.
Contents gather(const config::BundleSpec& spec, const config::Limits& limits,
                config::Diagnostics& faults);

}  // namespace bulkhead::bundle
