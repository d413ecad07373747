#include "tools/cli/device_request.h"

#include <algorithm>
#include <ostream>

#include <fmt/format.h>

#include "reports/escape.h"

namespace nnconform::cli {
namespace {

constexpr const char* kRequestGroup = "Choosing a device";

}  // namespace

CLI::Option* addDeviceListOptions(CLI::App& app, ml::ContextOptions& request) {
  CLI::Option* const list = app.add_option("--device", request.devices,
                                           "Kinds or ids in order, such as npu,opencl:1,cpu");
  app.add_flag("!--no-fallback", request.allowFallback, "The CPU may not stand in")
      ->group(kRequestGroup);
  return list->type_name("LIST")->group(kRequestGroup);
}

void addDeviceRequestOptions(CLI::App& app, ml::ContextOptions& request) {
  addDeviceListOptions(app, request);
  const auto& powers = ml::kPowerPreferenceNames;
  const auto takePower = [&](const std::string& text) {
    request.powerPreference =
        static_cast<ml::PowerPreference>(std::ranges::find(powers, text) - powers.begin());
  };
  const auto takeTypes = [&](const std::vector<std::string>& names) {
    DataTypeSet& types = request.required.dataTypes;
    for (const std::string& name : names) types = types | DataTypeSet{parseDataType(name)};
  };
  for (CLI::Option* option : {
           app.add_option_function<std::string>("--power-preference", takePower, "A hint")
               ->type_name("")
               ->check(CLI::IsMember(std::vector<std::string>(powers.begin(), powers.end()))),
           app.add_flag("!--not-accelerated", request.accelerated, "A hint that asks for the CPU"),
           app.add_option_function<std::vector<std::string>>("--require-type", takeTypes,
                                                             "Data types that it must have")
               ->type_name("TYPE")
               ->delimiter(','),
           addRepeatable(app, "--require-operator", request.required.operators,
                         "Operators that it must have")
               ->type_name("NAME")
               ->delimiter(','),
           app.add_option("--require-rank", request.required.maximumRank,
                          "The rank that it must reach")
               ->type_name("N"),
           app.add_option("--require-bytes", request.required.tensorByteLength,
                          "The size of tensor that it must hold")
               ->type_name("N"),
       }) {
    option->group(kRequestGroup);
  }
}

bool explainChoice(std::ostream& out, const ml::ContextOptions& request) {
  const std::vector<ml::DeviceEntry> devices = ml::listDevices();
  const ml::Selection selection = ml::selectDevice(request, devices);
  out << "devices for a context:\n";
  for (const ml::DeviceEntry& entry : devices) {
    out << fmt::format("  {:<10} {} {}\n", entry.id, name(entry.device.kind),
                       printable(entry.device.name));
  }
  out << "this request chooses " << (selection.chosen ? selection.chosen->id : "none") << ":\n";
  for (const std::string& step : selection.explanation) out << "  " << printable(step) << '\n';
  return selection.chosen.has_value();
}

}  // namespace nnconform::cli
