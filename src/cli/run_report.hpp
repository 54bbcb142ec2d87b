#pragma once

#include "cli/commands.hpp"
#include "reconcile/report.hpp"

// Reconciliation's runs, as text, JSON or CSV.
namespace redoubt::cli {

// A fresh run shows only its first differences as text, and none as JSON.
void print_run(const Options& options, const store::Runs& runs, const reconcile::Report& report);
void print_runs(const Options& options, const std::vector<reconcile::Report>& reports);

}  // namespace redoubt::cli
