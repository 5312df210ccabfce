// Validates arguments. Like refusal(Unit), each check returns an error message, or nullptr if its
// argument is valid.
#ifndef DOTCHECK_CMODEL_VALIDATION_H
#define DOTCHECK_CMODEL_VALIDATION_H

#include <cstddef>

#include "dot_model.h"

namespace dotcheck::cmodel {

const char* check_lane_count(size_t lane_count);

// `unit` must already have been validated.
const char* check_layout(const Unit& unit, const Layout& layout);

// Throws std::invalid_argument unless `reason` is null.
void throw_if_invalid(const char* reason);

}  // namespace dotcheck::cmodel

#endif  // DOTCHECK_CMODEL_VALIDATION_H
