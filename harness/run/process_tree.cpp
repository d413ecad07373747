#include "harness/run/process_tree.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string_view>

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "opset/require.h"

namespace nnconform {
namespace {

// The parent has threads, so from fork() to exec() or _exit() nothing may allocate or lock.

constexpr int kLifeline = 5;         // Just above the descriptors that a program may be given.
constexpr int kCannotExecute = 127;  // As in a shell.

void writeText(int descriptor, std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(descriptor, text.data(), text.size());
}

/// Makes each `sources[i]` descriptor number i, and closes all others.
void arrangeDescriptors(std::array<int, kLifeline + 1> sources) {
  for (int& source : sources) source = fcntl(source, F_DUPFD, kLifeline + 1);
  for (int i = 0; i <= kLifeline; ++i) {
    if (dup2(sources[i], i) < 0) close(i);
  }
  closefrom(kLifeline + 1);
}

[[noreturn]] void becomeProgram(char* const* command, char* const* environment) {
  close(kLifeline);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // If memory runs out between two of our checks, the kernel should pick the worker and not us.
  writeText(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC), "1000");
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvpe(command[0], command, environment);
  const char* reason = strerrordesc_np(errno);
  for (const char* text : std::array<const char*, 4>{command[0], ": ", reason, "\n"}) {
    writeText(STDERR_FILENO, text);
  }
  _exit(kCannotExecute);
}

/// Each death hands the victim's children to us, so this repeats until there are none.
void killDescendants() {
  do {
    std::array<char, 4096> list{};
    const FileHandle children(open("/proc/thread-self/children", O_RDONLY));
    if (read(children.get(), list.data(), list.size() - 1) < 0) return;
    pid_t child = 0;
    for (const char digit : std::string_view(list.data())) {
      if (digit != ' ') {
        child = child * 10 + (digit - '0');
      } else {
        kill(std::exchange(child, 0), SIGKILL);
      }
    }
  } while (wait(nullptr) > 0);
}

[[noreturn]] void becomeGuardian(char* const* command, char* const* environment) {
  // In a session of its own, the program is out of reach of the terminal's Ctrl-C.
  setsid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  signal(SIGCHLD, SIG_DFL);
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  const pid_t program = fork();
  if (program == 0) becomeProgram(command, environment);
  for (int i = 0; i < kLifeline; ++i) close(i);

  std::array<pollfd, 2> events = {{{kLifeline, POLLIN}, {signalfd(-1, &signals, 0), POLLIN}}};
  int status = 0;
  bool running = program > 0;
  while (running && poll(events.data(), events.size(), -1) > 0 && events[0].revents == 0) {
    signalfd_siginfo ignored{};
    if (read(events[1].fd, &ignored, sizeof ignored) < 0) break;
    for (pid_t ended = 0; running && (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      running = ended != program;
    }
  }
  killDescendants();
  if (program > 0 && !running) send(kLifeline, &status, sizeof status, MSG_NOSIGNAL);
  kill(0, SIGKILL);  // Our own group, which is all that a kernel without `children` lets us find.
  _exit(0);
}

std::vector<char*> pointersTo(std::vector<std::string>& items) {
  std::vector<char*> pointers(items.size() + 1);
  std::ranges::transform(items, pointers.begin(), [](std::string& item) { return item.data(); });
  return pointers;
}

std::vector<std::string> environmentWith(const std::vector<std::string>& overrides) {
  std::vector<std::string> items = overrides;
  for (char** item = environ; *item != nullptr; ++item) {
    const std::string_view text = *item;
    const std::string_view prefix = text.substr(0, text.find('=') + 1);
    const auto overridden = [&](const std::string& other) { return other.starts_with(prefix); };
    if (std::ranges::none_of(overrides, overridden)) items.emplace_back(text);
  }
  return items;
}

std::int64_t privatePagesBelow(pid_t parent) {
  std::int64_t pages = 0;
  std::error_code gone;
  std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", parent), gone);
  for (; !gone && thread != end(thread); thread.increment(gone)) {
    std::ifstream children(thread->path() / "children");
    for (pid_t child = 0; children >> child;) {
      std::int64_t mapped = 0;
      std::int64_t resident = 0;
      std::int64_t shared = 0;
      std::ifstream(fmt::format("/proc/{}/statm", child)) >> mapped >> resident >> shared;
      pages += resident - shared + privatePagesBelow(child);
    }
  }
  return pages;
}

}  // namespace

FileHandle::~FileHandle() {
  if (descriptor_ >= 0) close(descriptor_);
}

ProcessTree::ProcessTree(const Launch& launch, int requests, int replies, int log) {
  std::vector<std::string> commandText = launch.command;
  std::vector<std::string> environmentText = environmentWith(launch.environment);
  const std::vector<char*> command = pointersTo(commandText);
  const std::vector<char*> environment = pointersTo(environmentText);

  std::array<int, 2> ends = {-1, -1};
  const bool linked = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
  lifeline_ = FileHandle(ends[0]);
  const FileHandle theirs(ends[1]);
  const FileHandle nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  std::array<int, kLifeline + 1> descriptors = {nothing.get(), log, log, -1, -1, theirs.get()};
  descriptors.at(launch.requests) = requests;
  descriptors.at(launch.replies) = replies;

  guardian_ = linked ? fork() : -1;
  if (guardian_ < 0) {
    fail(ErrorKind::UnknownError, "cannot start {}: {}", command[0], std::strerror(errno));
  }
  if (guardian_ == 0) {
    arrangeDescriptors(descriptors);
    becomeGuardian(command.data(), environment.data());
  }
}

std::string ProcessTree::howItEnded() const {
  int status = 0;
  if (recv(lifeline_.get(), &status, sizeof status, MSG_DONTWAIT) <= 0) return "was killed";
  if (WIFSIGNALED(status)) {
    return fmt::format("was killed by signal {} ({})", WTERMSIG(status),
                       strsignal(WTERMSIG(status)));
  }
  // A shell reports its command's signal by adding 128.
  const int code = WEXITSTATUS(status);
  const bool isSignal = code > 128 && code - 128 <= SIGSYS;
  return fmt::format("exited with status {}{}", code,
                     isSignal ? fmt::format(" ({})", strsignal(code - 128)) : "");
}

std::int64_t ProcessTree::residentBytes() const {
  return privatePagesBelow(guardian_) * sysconf(_SC_PAGESIZE);
}

void ProcessTree::kill() {
  if (guardian_ == 0) return;
  shutdown(lifeline_.get(), SHUT_WR);
  waitpid(std::exchange(guardian_, 0), nullptr, 0);
}

}  // namespace nnconform
