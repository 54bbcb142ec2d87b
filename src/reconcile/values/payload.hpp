#pragma once

#include "core/json_writer.hpp"
#include "reconcile/values/pairing.hpp"

namespace redoubt::reconcile {

// Adds a source's row to an open JSON object, each value in the form that the target's column
// takes. Returns false if it has text that is not UTF-8, which JSON cannot carry.
bool write_row(json::Writer& out, const Pairing& pairing, std::span<const db::Cell> cells);

}  // namespace redoubt::reconcile
