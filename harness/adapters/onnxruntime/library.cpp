#include "harness/adapters/onnxruntime/library.h"

#include <map>
#include <mutex>
#include <thread>

#include <dlfcn.h>

#include "opset/onnx/element_type.h"
#include "opset/require.h"

namespace nnconform::onnxruntime {

/// Positions in `OrtApi`, the table of functions in onnxruntime_c_api.h. ONNX Runtime only ever
/// appends to it.
enum class Library::Slot : std::uint8_t {
  GetErrorCode = 1,
  GetErrorMessage = 2,
  CreateEnv = 3,
  DisableTelemetryEvents = 6,
  CreateSessionFromArray = 8,
  Run = 9,
  CreateSessionOptions = 10,
  SetIntraOpNumThreads = 24,
  CreateTensorAsOrtValue = 48,
  GetTensorMutableData = 51,
  GetAllocatorWithDefaultOptions = 78,
  ReleaseStatus = 93,
  ReleaseSession = 95,
  ReleaseValue = 96,
  ReleaseSessionOptions = 100,
  SessionOptionsSetCustomCreateThreadFn = 196,
  SessionOptionsSetCustomJoinThreadFn = 198,
};

namespace {

/// `OrtApiBase`.
struct EntryPoints {
  void* const* (*functions)(std::uint32_t version);
  const char* (*version)();
};

/// ONNX Runtime 1.24, the oldest whose kernels we have checked against the limits that we declare.
constexpr std::uint32_t kApiVersion = 24;
/// `ORT_LOGGING_LEVEL_FATAL`. Errors come back as statuses, and need not be logged as well.
constexpr int kLogOnlyFatal = 4;
/// `ORT_NOT_IMPLEMENTED`.
constexpr int kNotImplemented = 9;

// In a namespace of its own, the library has a second C library too. Were that to start a thread,
// it would reuse the stack of one of ours and free our memory into its heap. So we start them all.
void* startThread(void* /*options*/, void (*work)(void*), void* argument) {
  return new std::jthread(work, argument);
}
void joinThread(void* thread) { delete static_cast<std::jthread*>(thread); }

void* openLibrary(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  // A build that needs a newer libstdc++ than ours, as conda-forge's does, can only load it in a
  // namespace of its own.
  if (library == nullptr) library = dlmopen(LM_ID_NEWLM, path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr || dlsym(library, "OrtGetApiBase") == nullptr) {
    fail(
        ErrorKind::NotSupportedError,
        "cannot load ONNX Runtime: {}. Install version 1.{} or later, for example with `micromamba "
        "create -p PREFIX -c conda-forge 'onnxruntime-cpp=*=*cpu*'`, and set NNCONFORM_ONNXRUNTIME "
        "to PREFIX/lib/libonnxruntime.so",
        dlerror(), kApiVersion);
  }
  return library;
}

}  // namespace

template <class Signature>
Signature* Library::function(Slot slot) const {
  return reinterpret_cast<Signature*>(functions_[static_cast<std::size_t>(slot)]);
}

template <class... Arguments>
void Library::call(Slot slot, Arguments... arguments) const {
  useLocale_(useLocale_(nullptr));
  void* const failure = function<void*(Arguments...)>(slot)(arguments...);
  if (failure == nullptr) return;
  const Handle status(failure, function<void(void*)>(Slot::ReleaseStatus));
  const bool isMissing = function<int(void*)>(Slot::GetErrorCode)(failure) == kNotImplemented;
  fail(isMissing ? ErrorKind::NotSupportedError : ErrorKind::OperationError, "ONNX Runtime: {}",
       function<const char*(void*)>(Slot::GetErrorMessage)(failure));
}

template <class... Arguments>
Handle Library::create(Slot slot, Slot release, Arguments... arguments) const {
  void* object = nullptr;
  call(slot, arguments..., &object);
  return {object, function<void(void*)>(release)};
}

Library::Library(const std::string& path) {
  void* const library = openLibrary(path);
  useLocale_ = reinterpret_cast<decltype(useLocale_)>(dlsym(library, "uselocale"));
  const EntryPoints& entry =
      *reinterpret_cast<const EntryPoints* (*)()>(dlsym(library, "OrtGetApiBase"))();
  version_ = entry.version();
  functions_ = entry.functions(kApiVersion);
  if (functions_ == nullptr) {
    fail(ErrorKind::NotSupportedError, "{} is ONNX Runtime {}, and 1.{} or later is needed", path,
         version_, kApiVersion);
  }
  call(Slot::CreateEnv, kLogOnlyFatal, "nnconform", &environment_);
  call(Slot::DisableTelemetryEvents, environment_);
  call(Slot::GetAllocatorWithDefaultOptions, &allocator_);
}

const Library& Library::load(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, Library> loaded;
  const std::scoped_lock lock(mutex);
  return loaded.try_emplace(path, path).first->second;
}

Handle Library::createSession(std::string_view model, int threads) const {
  const Handle options = create(Slot::CreateSessionOptions, Slot::ReleaseSessionOptions);
  call(Slot::SetIntraOpNumThreads, options.get(), threads);
  call(Slot::SessionOptionsSetCustomCreateThreadFn, options.get(), startThread);
  call(Slot::SessionOptionsSetCustomJoinThreadFn, options.get(), joinThread);
  return create(Slot::CreateSessionFromArray, Slot::ReleaseSession, environment_, model.data(),
                model.size(), options.get());
}

Handle Library::createTensor(const Descriptor& descriptor) const {
  return create(Slot::CreateTensorAsOrtValue, Slot::ReleaseValue, allocator_,
                descriptor.shape.data(), descriptor.shape.size(),
                onnx::elementType(descriptor.dataType));
}

std::byte* Library::tensorData(const Handle& tensor) const {
  void* data = nullptr;
  call(Slot::GetTensorMutableData, tensor.get(), &data);
  return static_cast<std::byte*>(data);
}

void Library::run(const Handle& session, std::span<const char* const> inputNames,
                  std::span<void* const> inputs, std::span<const char* const> outputNames,
                  std::span<void*> outputs) const {
  const void* const defaultOptions = nullptr;
  call(Slot::Run, session.get(), defaultOptions, inputNames.data(), inputs.data(), inputs.size(),
       outputNames.data(), outputs.size(), outputs.data());
}

}  // namespace nnconform::onnxruntime
