#pragma once

// Each of these gives bytes to a reader, and then uses what was read as the program would. It may
// throw `Error`. Any other exception is a fault, since its message would not name the cause.

#include <string_view>

namespace nnconform::fuzzer {

void readAsBaseline(std::string_view bytes);
void readAsCases(std::string_view bytes);
void readAsClaim(std::string_view bytes);
void readAsDefinition(std::string_view bytes);
void readAsModel(std::string_view bytes);
void readAsNpy(std::string_view bytes);
void readAsProfile(std::string_view bytes);
void readAsResults(std::string_view bytes);

// A JSON list of one side's messages in the worker protocol. A string in it is a line as it stands.
void readAsReplies(std::string_view bytes);
void readAsRequests(std::string_view bytes);

}  // namespace nnconform::fuzzer
