#pragma once

#include <functional>

// What BackgroundTask is made of. Work and results change threads under the standard library's
// locks, and not inside Qt, where ThreadSanitizer could not see their order.

namespace weft::studio {

/// Call it on the UI thread. The application waits for `work` as it ends.
void runOnNewThread(std::function<void()> work);

/// Call it on one of those threads. Actions come in the order of the calls.
void runOnUiThread(std::function<void()> action);

} // namespace weft::studio
