#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "config/config.hpp"

namespace redoubt::config {

// Decodes to 0123456789abcdef.
inline const std::string secret_line = "secret = \"whsec_MDEyMzQ1Njc4OWFiY2RlZg==\"\n";

// Configs that are read as if from a temporary folder.
class ConfigTest : public testing::Test {
 protected:
  ConfigTest() { EXPECT_NE(::mkdtemp(folder.data()), nullptr); }
  ~ConfigTest() override { std::filesystem::remove_all(folder); }

  void write(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder + "/" + name, std::ios::binary) << bytes;
  }

  [[nodiscard]] Config read(const std::string& toml) const {
    return parse(toml, folder + "/r.toml");
  }
  // `name` is put on line 1.
  [[nodiscard]] Config named(const std::string& toml) const { return read("name = 'a'\n" + toml); }

  // The error from "r.toml" on.
  [[nodiscard]] std::string refusal(const std::string& toml) const try {
    static_cast<void>(read(toml));
    return "accepted";
  } catch (const Error& error) {
    return std::string(error.what()).substr(folder.size() + 1);
  }

  // `toml` starts on line 2, after `name`.
  void expect_mistake(const std::string& toml, int line, const std::string& words) const {
    EXPECT_THAT(refusal("name = 'a'\n" + toml),
                testing::AllOf(testing::StartsWith("r.toml:" + std::to_string(line) + ": "),
                               testing::HasSubstr(words), testing::HasSubstr("; ")))
        << toml;
  }

  std::string folder = testing::TempDir() + "redoubt-config-XXXXXX";
};

}  // namespace redoubt::config
