#pragma once

#include <functional>
#include <optional>

#include "base/chat/error.hpp"
#include "base/chat/leg.hpp"
#include "formats/config/settings.hpp"
#include "formats/engine/script.hpp"
#include "io/net/client.hpp"
#include "io/net/off_loop.hpp"

namespace tazuna {

// Runs each time that the script has been fed, and may hang the client up.
using AfterRead = std::function<void(bool is_mid_stream)>;

// For a script that works on a user's request, which has this many bytes.
struct ScriptLoad {
  OffLoop off_loop;
  std::size_t bytes;
};

// The one loop that talks to engines: it makes a script's calls until the script is over.
net::Task<std::optional<net::Fault>> run_script(
    Script& script, net::Client& client, const ScriptLoad* load = nullptr,
    AfterRead after_read = [](bool) {});

// How a leg ends that had this fault.
Ending ending_for(const net::Fault& fault, const EngineSettings& engine);

}  // namespace tazuna
