#pragma once

#include "runtime/remote/caller.h"
#include "runtime/remote/shipments.h"
#include "runtime/remote/target.h"

namespace weft::remote {

/// The runtime for hosts that have none: the target's bundle, or the one that this program runs
/// from, or else one that is packed from these programs, once, into the user's cache.
Shipment bundleFor(const Target& target, const Caller& caller);

} // namespace weft::remote
