#pragma once

#include "formats/config/settings.hpp"

namespace tazuna {

struct DoctorOptions {
  bool json = false;
};

// Tests every engine, and prints the findings. Returns the exit status: 1 if anything is broken.
int doctor(const Settings& settings, const DoctorOptions& options);

}  // namespace tazuna
